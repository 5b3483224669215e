package main

func Example() {
	main()
	// Output: ["10:30:00" "01:00:00"]
}
