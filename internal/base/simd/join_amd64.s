//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// joinAVX2 copies the values of a joinJob, and returns how many it copied and their bytes. Its Go twin is joinGo.
//
// CX counts the values and BX the bytes. For the current value, AX is the source, DX the length and R12 its end in dst.

// func joinAVX2(job *joinJob) (done, size int)
TEXT ·joinAVX2(SB), NOSPLIT, $0-24
	MOVQ job+0(FP), R8
	MOVQ joinJob_dst(R8), DI
	MOVQ joinJob_data(R8), SI
	MOVQ joinJob_spans(R8), R9
	MOVQ joinJob_picks(R8), R10
	MOVQ joinJob_ends(R8), R11
	MOVQ joinJob_base(R8), R14
	XORL BX, BX
	XORL CX, CX
	PCALIGN $64

value:
	MOVL    (R10)(CX*4), AX
	CMPQ    AX, joinJob_spanCount(R8)
	JAE     done
	MOVL    4(R9)(AX*8), DX
	MOVL    (R9)(AX*8), AX
	LEAQ    (AX)(DX*1), R13
	CMPQ    R13, joinJob_dataEnd(R8)
	JA      done
	LEAQ    (BX)(DX*1), R12
	CMPQ    R12, joinJob_dstEnd(R8)
	JA      done
	PREFETCHT0 1024(SI)(AX*1)
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU Y0, (DI)(BX*1)
	CMPQ    DX, joinJob_oneMove(R8)
	JG      long

next:
	LEAL (R12)(R14*1), AX
	MOVL AX, (R11)(CX*4)
	MOVQ R12, BX
	INCQ CX
	CMPQ CX, joinJob_count(R8)
	JB   value

done:
	MOVQ CX, done+8(FP)
	MOVQ BX, size+16(FP)
	VZEROUPPER
	RET

long:
	SUBQ $32, R13

more:
	VMOVDQU 32(SI)(AX*1), Y0
	VMOVDQU Y0, 32(DI)(BX*1)
	ADDQ    $32, AX
	ADDQ    $32, BX
	CMPQ    AX, R13
	JL      more
	JMP     next

// joinShortAVX2 copies one or more values, and returns how many it copied and the last end. It stops early at a pick
// that is not below count. Its Go twin is joinShortGo.

// func joinShortAVX2(dst *byte, ends *int32, base int, values *ShortValue, count int, picks *uint32, n int)
//	(done, end int)
TEXT ·joinShortAVX2(SB), NOSPLIT, $0-72
	MOVQ dst+0(FP), DI
	MOVQ ends+8(FP), R11
	MOVQ base+16(FP), BX
	MOVQ values+24(FP), SI
	MOVQ count+32(FP), R8
	MOVQ picks+40(FP), R10
	MOVQ n+48(FP), R9
	SUBQ BX, DI // so that an end is also the place to write
	XORL CX, CX
	PCALIGN $64

value:
	MOVL    (R10)(CX*4), AX
	CMPQ    AX, R8
	JAE     done
	ADDQ    AX, AX
	VMOVDQU (SI)(AX*8), X0
	MOVBLZX ShortValue_Len(SI)(AX*8), DX
	VMOVDQU X0, (DI)(BX*1)
	ANDL    $15, DX
	ADDQ    DX, BX
	MOVL    BX, (R11)(CX*4)
	INCQ    CX
	CMPQ    CX, R9
	JB      value

done:
	MOVQ CX, done+56(FP)
	MOVQ BX, end+64(FP)
	RET

// findSpansPrefetching finds one or more spans, and stops early at a length that starts after last. Each length must
// arrive before the next can be asked for, so it has the bytes ahead fetched meanwhile. Its Go twin is findSpansGo.

// func findSpansPrefetching(spans *[2]uint32, n int, data *byte, pos, last int) (done, end int)
TEXT ·findSpansPrefetching(SB), NOSPLIT, $0-56
	MOVQ spans+0(FP), DI
	MOVQ n+8(FP), R9
	MOVQ data+16(FP), SI
	MOVQ pos+24(FP), BX
	MOVQ last+32(FP), R8
	XORL CX, CX
	PCALIGN $64

value:
	CMPQ       BX, R8
	JA         done
	MOVL       (SI)(BX*1), AX
	PREFETCHT0 1024(SI)(BX*1)
	PREFETCHT0 1088(SI)(BX*1)
	ADDQ       $4, BX
	MOVL       BX, (DI)(CX*8)
	MOVL       AX, 4(DI)(CX*8)
	ADDQ       AX, BX
	INCQ       CX
	CMPQ       CX, R9
	JB         value

done:
	MOVQ CX, done+40(FP)
	MOVQ BX, end+48(FP)
	RET
