package main

func Example() {
	main()
	// Output: 3 rows in, 2 rows out
}
