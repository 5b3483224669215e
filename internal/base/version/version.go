// Package version holds the one version that the CLI, GetInfo, the wheel and written files report.
package version

// Number is the release, without a leading "v".
const Number = "0.2.0"
