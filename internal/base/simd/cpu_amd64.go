//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// hasAVX2 also covers the scalar bit instructions that the assembly uses, such as TZCNT and BZHI.
var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2
