//go:build !purego

#include "textflag.h"

// asciiAVX2 reads blocks of 128 bytes. It returns the offset of the first that has a byte outside ASCII, or else the
// end of the last. Its Go twin is isASCIIGo.

// func asciiAVX2(text *byte, blocks int) int
TEXT ·asciiAVX2(SB), NOSPLIT, $0-24
	MOVQ text+0(FP), SI
	MOVQ blocks+8(FP), CX
	XORQ BX, BX

loop:
	VMOVDQU   (SI)(BX*1), Y0
	VPOR      32(SI)(BX*1), Y0, Y0
	VPOR      64(SI)(BX*1), Y0, Y0
	VPOR      96(SI)(BX*1), Y0, Y0
	VPMOVMSKB Y0, AX
	TESTL     AX, AX
	JNZ       done
	ADDQ      $128, BX
	DECQ      CX
	JNZ       loop

done:
	MOVQ BX, ret+16(FP)
	VZEROUPPER
	RET
