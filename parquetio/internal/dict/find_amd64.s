//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The twins of these routines are in find.go. Those that hash go over their block twice: for the slots, and then for
// the entries. In one loop, so many instructions would wait for each slot that the processor could not look ahead.

// SLOT is mix of AX and DX, and leaves in AX the id in that slot of the table at R13. It overwrites DX.
#define SLOT(mask) \
	XORQ  ·seedA(SB), AX;   \
	XORQ  ·seedB(SB), DX;   \
	MULQ  DX;               \
	XORQ  DX, AX;           \
	IMULQ golden<>(SB), AX; \
	SHRQ  $32, AX;          \
	ANDQ  mask, AX;         \
	MOVL  (R13)(AX*4), AX;  \
	ANDL  $(const_taken-1), AX

DATA golden<>(SB)/8, $const_golden
GLOBL golden<>(SB), RODATA|NOPTR, $8

// MARK marks the id in AX as missed, unless r is zero. It overwrites r.
#define MARK(r) NEGQ r; SBBL r, r; SHLL $31, r; ORL r, AX

// GATHER looks up the eight values in Y0, and stores their ids. The table is at R13, and Y5 has its base, Y6 its last
// position and Y7 all ones. Y4 collects the ids. A value that has changed since it was bounded stays inside the table.
#define GATHER \
	VPSUBD     Y5, Y0, Y0;          \
	VPMINUD    Y6, Y0, Y0;          \
	VMOVDQA    Y7, Y2;              \
	VPXOR      Y1, Y1, Y1;          \
	VPGATHERDD Y2, (R13)(Y0*4), Y1; \
	VPADDD     Y7, Y1, Y1;          \
	VMOVDQU    Y1, (DI);            \
	VPOR       Y1, Y4, Y4;          \
	ADDQ       $32, DI

// START_GATHER sets up those registers, given the base in AX and the last position in BX.
#define START_GATHER \
	VMOVD        AX, X5;     \
	VPBROADCASTD X5, Y5;     \
	VMOVD        BX, X6;     \
	VPBROADCASTD X6, Y6;     \
	VPCMPEQD     Y7, Y7, Y7; \
	VPXOR        Y4, Y4, Y4

// END_GATHER leaves missed in AX if any id was, and else zero.
#define END_GATHER VMOVMSKPS Y4, BX; VZEROUPPER; XORL AX, AX; MARK(BX)

// func findDirect32AVX2(ids *uint32, values *byte, groups int, table *uint32, base, last uint32) uint32
TEXT ·findDirect32AVX2(SB), NOSPLIT, $0-44
	MOVQ ids+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ groups+16(FP), CX
	MOVQ table+24(FP), R13
	MOVL base+32(FP), AX
	MOVL last+36(FP), BX
	START_GATHER

loop:
	VMOVDQU (SI), Y0
	GATHER
	ADDQ    $32, SI
	DECQ    CX
	JNZ     loop
	END_GATHER
	MOVL    AX, ret+40(FP)
	RET

// The values lie so close together that their low halves tell them apart.

// func findDirect64AVX2(ids *uint32, values *byte, groups int, table *uint32, base, last uint32) uint32
TEXT ·findDirect64AVX2(SB), NOSPLIT, $0-44
	MOVQ ids+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ groups+16(FP), CX
	MOVQ table+24(FP), R13
	MOVL base+32(FP), AX
	MOVL last+36(FP), BX
	START_GATHER

loop:
	VMOVDQU (SI), Y0
	VSHUFPS $0x88, 32(SI), Y0, Y0
	VPERMQ  $0xd8, Y0, Y0
	GATHER
	ADDQ    $64, SI
	DECQ    CX
	JNZ     loop
	END_GATHER
	MOVL    AX, ret+40(FP)
	RET

// func findNumbers32(ids *uint32, values *byte, n int, slots *uint32, mask int, entries *byte) uint32
TEXT ·findNumbers32(SB), NOSPLIT, $0-52
	MOVQ ids+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), R8
	MOVQ slots+24(FP), R13
	MOVQ mask+32(FP), R9
	MOVQ entries+40(FP), R10
	XORL CX, CX
	XORL R11, R11

slot:
	MOVLQSX (SI)(CX*4), AX
	XORL DX, DX
	SLOT(R9)
	MOVL AX, (DI)(CX*4)
	INCQ CX
	CMPQ CX, R8
	JB   slot

entry:
	MOVL -4(DI)(CX*4), AX
	MOVL -4(SI)(CX*4), BX
	XORL (R10)(AX*4), BX
	MARK(BX)
	MOVL AX, -4(DI)(CX*4)
	ORL  AX, R11
	DECQ CX
	JNZ  entry
	MOVL R11, ret+48(FP)
	RET

// func findNumbers64(ids *uint32, values *byte, n int, slots *uint32, mask int, entries *byte) uint32
TEXT ·findNumbers64(SB), NOSPLIT, $0-52
	MOVQ ids+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), R8
	MOVQ slots+24(FP), R13
	MOVQ mask+32(FP), R9
	MOVQ entries+40(FP), R10
	XORL CX, CX
	XORL R11, R11

slot:
	MOVQ (SI)(CX*8), AX
	XORL DX, DX
	SLOT(R9)
	MOVL AX, (DI)(CX*4)
	INCQ CX
	CMPQ CX, R8
	JB   slot

entry:
	MOVL -4(DI)(CX*4), AX
	MOVQ -8(SI)(CX*8), BX
	XORQ (R10)(AX*8), BX
	MARK(BX)
	MOVL AX, -4(DI)(CX*4)
	ORL  AX, R11
	DECQ CX
	JNZ  entry
	MOVL R11, ret+48(FP)
	RET

// WORDS loads the BX bytes at position DX of the characters at R12 into R8, R9 and R10, padded with zeros.
// It jumps to miss if they are not short, or too near the end. It overwrites AX.
#define WORDS(length) \
	CMPL BX, $const_short;    \
	JA   miss;                \
	LEAQ const_short(DX), AX; \
	CMPQ AX, length;          \
	JA   miss;                \
	LEAQ ·masks(SB), AX;      \
	MOVL BX, R8;              \
	SHLL $5, R8;              \
	MOVQ 16(AX)(R8*1), R10;   \
	MOVQ 8(AX)(R8*1), R9;     \
	MOVQ (AX)(R8*1), R8;      \
	ANDQ (R12)(DX*1), R8;     \
	ANDQ 8(R12)(DX*1), R9;    \
	ANDQ 16(R12)(DX*1), R10

// KEEP stores those words and their size as the next key of the frame, at R11, and the id in their slot as id CX.
#define KEEP(mask) \
	MOVQ  R8, key_a(R11);    \
	MOVQ  R9, key_b(R11);    \
	MOVQ  R10, key_c(R11);   \
	MOVL  BX, key_size(R11); \
	ADDQ  $key__size, R11;   \
	MOVQ  R8, AX;            \
	MOVQ  R10, DX;           \
	IMULQ ·seedB(SB), DX;    \
	ADDQ  R9, DX;            \
	SLOT(mask);              \
	MOVL  AX, (DI)(CX*4)

// NO_KEY sets words and a size that no entry has.
#define NO_KEY XORL R8, R8; XORL R9, R9; XORL R10, R10; MOVL $-1, BX

// COMPARE goes back over the CX keys of the frame, and marks the ids whose entries, at R12, differ from them.
// It leaves the OR of all ids in SI.
#define COMPARE \
	XORL   SI, SI;                  \
entry:                              \
	SUBQ   $key__size, R11;         \
	MOVL   -4(DI)(CX*4), AX;        \
	IMUL3Q $key__size, AX, DX;      \
	MOVOU  key_a(R11), X0;          \
	MOVOU  key_a(R12)(DX*1), X1;    \
	MOVQ   key_c(R11), R10;         \
	MOVL   key_size(R11), BX;       \
	PCMPEQB X1, X0;                 \
	PMOVMSKB X0, R8;                \
	XORL   $0xffff, R8;             \
	XORQ   key_c(R12)(DX*1), R10;   \
	XORL   key_size(R12)(DX*1), BX; \
	ORQ    R10, BX;                 \
	ORQ    R8, BX;                  \
	MARK(BX);                       \
	MOVL   AX, -4(DI)(CX*4);        \
	ORL    AX, SI;                  \
	DECQ   CX;                      \
	JNZ    entry

// The frames of the two routines below have room for a block of keys.

// func findInOffsets(ids *uint32, pos []int, slots *uint32, mask int, keys *key, chars []byte, at *byte, step int) uint32
TEXT ·findInOffsets(SB), $4096-100
	MOVQ ids+0(FP), DI
	MOVQ pos_base+8(FP), SI
	MOVQ slots+32(FP), R13
	MOVQ chars_base+56(FP), R12
	MOVQ step+88(FP), R14
	MOVQ SP, R11
	XORL CX, CX

slot:
	MOVQ  (SI)(CX*8), AX
	IMULQ R14, AX
	ADDQ  at+80(FP), AX
	MOVL  (AX), DX
	MOVL  (AX)(R14*1), BX
	SUBL  DX, BX
	WORDS(chars_len+64(FP))

keep:
	KEEP(mask+40(FP))
	INCQ CX
	CMPQ CX, pos_len+16(FP)
	JB   slot
	MOVQ keys+48(FP), R12
	COMPARE
	MOVL SI, ret+96(FP)
	RET

miss:
	NO_KEY
	JMP keep

// A view is a length, and then either twelve bytes of text, or four of text, a buffer's index and a position in it.

// func findInViews(ids *uint32, pos []int, slots *uint32, mask int, keys *key, chars []byte, at *byte, buffer int) uint32
TEXT ·findInViews(SB), $4096-100
	MOVQ ids+0(FP), DI
	MOVQ pos_base+8(FP), SI
	MOVQ slots+32(FP), R13
	MOVQ chars_base+56(FP), R12
	MOVQ buffer+88(FP), R14
	MOVQ SP, R11
	XORL CX, CX

slot:
	MOVQ (SI)(CX*8), AX
	SHLQ $4, AX
	ADDQ at+80(FP), AX
	MOVL (AX), BX
	CMPL BX, $12
	JA   long
	MOVQ 4(AX), R8
	MOVL 12(AX), R9
	XORL R10, R10

keep:
	KEEP(mask+40(FP))
	INCQ CX
	CMPQ CX, pos_len+16(FP)
	JB   slot
	MOVQ keys+48(FP), R12
	COMPARE
	MOVL SI, ret+96(FP)
	RET

long:
	CMPL 8(AX), R14
	JNE  miss
	MOVL 12(AX), DX
	WORDS(chars_len+64(FP))
	JMP  keep

miss:
	NO_KEY
	JMP keep
