package main

func Example() {
	main()
	// Output: 19.90
}
