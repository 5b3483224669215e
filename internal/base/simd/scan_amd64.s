//go:build !purego

#include "textflag.h"

// between32AVX2 and between64AVX2 fill one or more words of out, with a bit for each value from lo to hi. Their Go
// twin is betweenGo.
//
// candidateAVX2 tests blocks of 32 positions. It returns the first at which the text has the needle's first, middle and
// last byte, or else the end of the last block. It has no twin: without it, Index uses bytes.Index.
//
// atLeastAVX2 returns a bit for each of 64 levels that reaches the floor. Its Go twin is atLeastGo.

// OUTSIDE leaves in Y a lane mask of the values at off(SI) that are below Y0 or above Y1.
#define OUTSIDE(GT, off, Y) \
	VMOVDQU off(SI), Y2 \
	GT      Y2, Y0, Y   \
	GT      Y1, Y2, Y2  \
	VPOR    Y2, Y, Y

// func between32AVX2(out *uint64, values *int32, words int, lo, hi int32)
TEXT ·between32AVX2(SB), NOSPLIT, $0-32
	MOVQ         out+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         words+16(FP), CX
	MOVL         lo+24(FP), AX
	MOVL         hi+28(FP), BX
	VMOVD        AX, X0
	VMOVD        BX, X1
	VPBROADCASTD X0, Y0
	VPBROADCASTD X1, Y1
	SHLQ         $3, CX

loop:
	OUTSIDE(VPCMPGTD, 0, Y3)
	VMOVMSKPS Y3, AX
	NOTL      AX
	MOVB      AX, (DI)
	ADDQ      $32, SI
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET

// func between64AVX2(out *uint64, values *int64, words int, lo, hi int64)
TEXT ·between64AVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         words+16(FP), CX
	VPBROADCASTQ lo+24(FP), Y0
	VPBROADCASTQ hi+32(FP), Y1
	SHLQ         $3, CX

loop:
	OUTSIDE(VPCMPGTQ, 0, Y3)
	OUTSIDE(VPCMPGTQ, 32, Y4)
	VMOVMSKPD Y3, AX
	VMOVMSKPD Y4, BX
	SHLL      $4, BX
	ORL       BX, AX
	NOTL      AX
	MOVB      AX, (DI)
	ADDQ      $64, SI
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET

// func candidateAVX2(text *byte, blocks int, needle *byte, middle, last int) int
TEXT ·candidateAVX2(SB), NOSPLIT, $0-48
	MOVQ         text+0(FP), SI
	MOVQ         blocks+8(FP), CX
	MOVQ         needle+16(FP), DX
	MOVQ         middle+24(FP), R8
	MOVQ         last+32(FP), R9
	VPBROADCASTB (DX), Y0
	VPBROADCASTB (DX)(R8*1), Y1
	VPBROADCASTB (DX)(R9*1), Y2
	ADDQ         SI, R8
	ADDQ         SI, R9
	SHLQ         $5, CX
	XORQ         BX, BX

loop:
	VPCMPEQB  (SI)(BX*1), Y0, Y3
	VPCMPEQB  (R8)(BX*1), Y1, Y4
	VPCMPEQB  (R9)(BX*1), Y2, Y5
	VPAND     Y4, Y3, Y3
	VPAND     Y5, Y3, Y3
	VPMOVMSKB Y3, AX
	TESTL     AX, AX
	JNZ       found
	ADDQ      $32, BX
	CMPQ      BX, CX
	JB        loop
	JMP       done

found:
	TZCNTL AX, AX
	ADDQ   AX, BX

done:
	MOVQ BX, ret+40(FP)
	VZEROUPPER
	RET

// func atLeastAVX2(levels *[64]uint8, floor uint8) uint64
TEXT ·atLeastAVX2(SB), NOSPLIT, $0-24
	MOVQ         levels+0(FP), SI
	MOVBLZX      floor+8(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	VPMINUB      (SI), Y0, Y1
	VPMINUB      32(SI), Y0, Y2
	VPCMPEQB     Y0, Y1, Y1
	VPCMPEQB     Y0, Y2, Y2
	VPMOVMSKB    Y1, AX
	VPMOVMSKB    Y2, BX
	SHLQ         $32, BX
	ORQ          BX, AX
	MOVQ         AX, ret+16(FP)
	VZEROUPPER
	RET
