// The loops of the strip kernel, in AVX2 or AVX-512. This file is included once in each body, which first defines:
//
//	STEP_SIZE  the bytes in a step of codes.
//	DECODE(USE, row, scales, a, b, c, d, e, f, g, h)
//	           hands each register of a step's weights to a USE. The first four go with the sums a to d.
//	           AVX2 has four more, which go with e to h.
//	CHECK      if a code can be misread: fills spoiler with ones if one was.

	MOVQ sums+0(FP), AX
	MOVQ AX, nextSums
	LEAQ stripJob_places(task), AX
	MOVQ AX, nextPlace
	MOVQ stripJob_rounds(task), AX
	MOVQ AX, roundsLeft
	CMPB stripJob_terms(task), $const_byDifference
	JEQ  differenceRound
	JLT  byFactor

	// A round sums along two rows, or with byEight along one, a tile at a time.
round:
	MOVQ (stripJob_start+distance_tiles)(task), tileAt
	MOVQ nextPlace, AX
	AIM(codes, blocks, ahead)
	ADDQ stripJob_secondPlace(task), AX
	AIM(codes2, blocks2, ahead2)
	START_ROUND

tile:
	START_TILE
	ZERO4(X0, X1, X2, X3)
	ZERO4(X4, X5, X6, X7)
	CMPB stripJob_terms(task), $const_byOne
	JEQ  byOne

#ifdef TAKES_BATCHES
#include "strip_batches_amd64.h"
#endif

byItself:
	DECODE(BY_ITSELF, (codes), (blocks), S0, S1, S2, S3, S0, S1, S2, S3)
	DECODE(BY_ITSELF, (codes2), (blocks2), S4, S5, S6, S7, S4, S5, S6, S7)
	NEXT_STEP(codes, blocks, ahead)
	NEXT_STEP(codes2, blocks2, ahead2)
	DECQ tileLeft
	JNE  byItself
	LOAD_SCALES
	WITH_SCALES(SCALE) // Squares take the scale twice.
	JMP  endTile

	// A row that is alone in the list is not read twice.
loneRow:
	LOAD_INPUT
	DECODE(BY_ONE, (codes), (blocks), S0, S1, S2, S3, S0, S1, S2, S3)
	NEXT_STEP(codes, blocks, ahead)
	ADDQ $INPUT, x
	DECQ tileLeft
	JNE  loneRow
	JMP  endTile

byOne:
	CMPQ stripJob_rows(task), $1
	JEQ  loneRow

twoRows:
	LOAD_INPUT
	DECODE(BY_ONE, (codes), (blocks), S0, S1, S2, S3, S0, S1, S2, S3)
	DECODE(BY_ONE, (codes2), (blocks2), S4, S5, S6, S7, S4, S5, S6, S7)
	NEXT_STEP(codes, blocks, ahead)
	NEXT_STEP(codes2, blocks2, ahead2)
	ADDQ $INPUT, x
	DECQ tileLeft
	JNE  twoRows

	// Scale the tile's sums, and add those of the tiles before it, which wait in the frame.
endTile:
	LOAD_SCALES
	POINT_AT_ROOM(AX)
	CMPQ tileAt, (stripJob_start+distance_tiles)(task)
	JEQ  firstTile
	WITH_SCALES(SCALE_AND_ADD)
	JMP  scaled

firstTile:
	WITH_SCALES(SCALE)

scaled:
	TESTQ stepsLeft, stepsLeft
	JEQ   endRound
	WITH_SCALES(KEEP)
	ADDQ  $4, tileAt
	MOVQ  stripJob_tileSteps(task), tileLeft
	JMP   tile

	// Add across each of the eight sums, which leaves them in the lanes of Y0.
endRound:
	FOLD_SUMS
	VHADDPS    Y1, Y0, Y0
	VHADDPS    Y3, Y2, Y2
	VHADDPS    Y5, Y4, Y4
	VHADDPS    Y7, Y6, Y6
	VHADDPS    Y2, Y0, Y0
	VHADDPS    Y6, Y4, Y4
	VPERM2F128 $0x21, Y4, Y0, Y1
	VBLENDPS   $0xf0, Y4, Y0, Y0
	VADDPS     Y1, Y0, Y0

#ifdef CHECK
	CHECK
	VINSERTF128 $1, spoiler, Y12, Y12
	VORPS       Y12, Y0, Y0
#endif

	MOVQ    nextSums, AX
	VADDPS  (AX), Y0, Y0
	VMOVUPS Y0, (AX)
	ADDQ    $32, nextSums
	MOVQ    stripJob_secondPlace(task), AX
	ADDQ    $place__size, AX
	ADDQ    AX, nextPlace
	DECQ    roundsLeft
	JNE     round
	VZEROUPPER
	RET

	// A round of byDifference takes one row. Each weight takes its scale, so the sums run on from tile to tile.
differenceRound:
	MOVQ (stripJob_start+distance_tiles)(task), tileAt
	MOVQ nextPlace, AX
	AIM(codes, blocks, ahead)
	ADDQ place_tiles(AX), tileAt
	START_ROUND
	ZERO4(X0, X1, X2, X3)

differenceTile:
	START_TILE
	VBROADCASTSS (tileAt), tileScale
	VBROADCASTSS stripJob_missingUnit(task), spare
	VMULPS       spare, tileScale, weightScale

byDifference:
	DECODE_ROUNDED((codes), (blocks))
	NEXT_STEP(codes, blocks, ahead)
	ADDQ  $(2*INPUT), x
	DECQ  tileLeft
	JNE   byDifference
	ADDQ  $4, tileAt
	MOVQ  stripJob_tileSteps(task), tileLeft
	TESTQ stepsLeft, stepsLeft
	JNE   differenceTile

	// Add the four sums, and then across the one that is left.
	VADDPS       S1, S0, S0
	VADDPS       S3, S2, S2
	VADDPS       S2, S0, S0
	FOLD(Z0, Y0)
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VMOVHLPS     X0, X0, X1
	VADDPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VADDSS       X1, X0, X0

#ifdef CHECK
	CHECK
	VORPS spoiler, X0, X0
#endif

	MOVQ   nextSums, AX
	VADDSS (AX), X0, X0
	VMOVSS X0, (AX)
	ADDQ   $4, nextSums
	ADDQ   $place__size, nextPlace
	DECQ   roundsLeft
	JNE    differenceRound
	VZEROUPPER
	RET

	// byFactor keeps the sums of one step's columns in registers, and goes down the rows.
byFactor:
	MOVQ sums+0(FP), stepSums
	MOVQ (stripJob_places+place_codes)(task), stepCodes
	ADDQ (stripJob_start+distance_codes)(task), stepCodes
	MOVQ (stripJob_places+place_blocks)(task), stepBlocks
	ADDQ (stripJob_start+distance_blocks)(task), stepBlocks
	MOVQ stripJob_steps(task), AX
	MOVQ AX, stepsToGo
	MOVQ stripJob_codesAhead(task), ahead
	POINT_AT_ROOM(room)

step:
	MOVQ  stepCodes, codes
	MOVQ  stepBlocks, blocks
	MOVQ  input+8(FP), x
	MOVQ  (stripJob_places+place_tiles)(task), rowScale
	ADDQ  (stripJob_start+distance_tiles)(task), rowScale
	MOVQ  stripJob_rounds(task), rowsLeft
	VPXOR spoiler, spoiler, spoiler
	EACH_OF_STEP(LOAD_SUM)

row:
	LOAD_FACTOR
	DECODE(BY_FACTOR, (codes), (blocks), S0, S1, S2, S3, S4, S5, S6, S7)
	PREFETCHT0 (codes)(ahead*1)
	ADDQ       $4, x
	ADDQ       (stripJob_down+distance_codes)(task), codes
	ADDQ       (stripJob_down+distance_blocks)(task), blocks
	ADDQ       (stripJob_down+distance_tiles)(task), rowScale
	DECQ       rowsLeft
	JNE        row

#ifdef CHECK
	CHECK
	VBROADCASTSS spoiler, t
	EACH_OF_STEP(SPOIL_SUM)
#endif

	EACH_OF_STEP(STORE_SUM)
	ADDQ $INPUT, stepSums
	ADDQ $STEP_SIZE, stepCodes
	ADDQ stripJob_blocksPerStep(task), stepBlocks
	DECQ stepsToGo
	JNE  step
	VZEROUPPER
	RET

#undef STEP_SIZE
#undef DECODE

#ifdef CHECK
#undef CHECK
#endif
