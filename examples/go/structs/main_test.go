package main

func Example() {
	main()
	// Output:
	// 3 rows, 2 files, 19.90 [tea cup]
	// [{Oslo 2 24.9}]
	// [tea cup] [2 1]
}
