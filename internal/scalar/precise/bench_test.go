//go:build unix

package precise

import (
	"math"
	"math/rand/v2"
	"syscall"
	"testing"
)

// cpuNanos returns the processor time used so far, which other programs disturb less than they do the clock.
func cpuNanos(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkAgainstMath measures each function beside its namesake in package math.
func BenchmarkAgainstMath(b *testing.B) {
	type function = func(float64) float64
	toPower := func(pow func(x, y float64) float64, y float64) function {
		return func(x float64) float64 { return pow(x, y) }
	}
	for _, c := range []struct {
		name         string
		ours, theirs function
		largest      float64
	}{
		{"Log", Log, math.Log, 1e6},
		{"Log2", Log2, math.Log2, 1e6},
		{"Log10", Log10, math.Log10, 1e6},
		{"Exp", Exp, math.Exp, 50},
		{"PowWhole", toPower(Pow, 3), toPower(math.Pow, 3), 1e6},
		{"PowFraction", toPower(Pow, 1.7), toPower(math.Pow, 1.7), 1e6},
		{"Cosh", Cosh, math.Cosh, 50},
		{"Asin", Asin, math.Asin, 1},
		{"Acos", Acos, math.Acos, 1},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		values := make([]float64, 4096)
		for i := range values {
			values[i] = r.Float64() * c.largest
		}
		b.Run(c.name+"/precise", func(b *testing.B) { measure(b, c.ours, values) })
		b.Run(c.name+"/math", func(b *testing.B) { measure(b, c.theirs, values) })
	}
}

func measure(b *testing.B, f func(float64) float64, values []float64) {
	results := make([]float64, len(values))
	start := cpuNanos(b)
	for b.Loop() {
		for i, x := range values {
			results[i] = f(x)
		}
	}
	b.ReportMetric(float64(cpuNanos(b)-start)/float64(b.N*len(values)), "cpu-ns/value")
}
