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
