// Package hostenv lets Go see the environment variables of the program that has loaded it as a library.
//
// Go copies the environment once, and would miss what Python or R has set since.
package hostenv

// Sync is called before a setting is read from the environment. The C library sets it when it loads.
var Sync = func() {}
