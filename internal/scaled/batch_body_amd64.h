// The loops of the batch kernel. This file is included once in each body, which first defines:
//
//	STEP_SIZE    the bytes in a step of codes.
//	INPUTS_SIZE  the bytes in a step of four inputs.
//	STEP         adds a step of four rows, times the four inputs, to the sixteen sums.

	MOVQ sums+0(FP), AX
	MOVQ AX, nextSums
	LEAQ stripJob_places(task), AX
	MOVQ AX, nextPlace
	MOVQ stripJob_rounds(task), AX
	MOVQ AX, roundsLeft

	// A round sums along four rows, a tile at a time.
round:
	MOVQ nextPlace, AX
	AIM(0, codes0, blocks0)
	AIM(1, codes1, blocks1)
	AIM(2, codes2, blocks2)
	AIM(3, codes3, blocks3)
	MOVQ input+8(FP), x
	MOVQ (stripJob_start+distance_tiles)(task), AX
	MOVQ AX, tileAt
	MOVQ stripJob_steps(task), AX
	MOVQ AX, stepsLeft
	MOVQ stripJob_firstSteps(task), tileLeft

tile:
	CMPQ    tileLeft, stepsLeft
	CMOVQGT stepsLeft, tileLeft
	SUBQ    tileLeft, stepsLeft
	EACH_SUM(ZERO)
	PCALIGN $64

step:
	STEP
	MOVQ stripJob_codesAhead(task), AX
	MOVQ stripJob_blocksPerStep(task), BX
	NEXT_STEP(codes0, blocks0)
	NEXT_STEP(codes1, blocks1)
	NEXT_STEP(codes2, blocks2)
	NEXT_STEP(codes3, blocks3)
	ADDQ $INPUTS_SIZE, x
	DECQ tileLeft
	JNE  step

	// Scale the tile's sums, and add those of the tiles before it.
	MOVQ nextPlace, AX
	MOVQ tileAt, BX
	LOAD_SCALE(0, t)
	LOAD_SCALE(1, u)
	LOAD_SCALE(2, v)
	LOAD_SCALE(3, w)
	LEAQ (batchJob_totals+63)(task), AX
	ANDQ $-64, AX
	CMPQ BX, (stripJob_start+distance_tiles)(task)
	JEQ  firstTile
	EACH_SUM(SCALE_AND_ADD)
	JMP  scaled

firstTile:
	EACH_SUM(SCALE)

scaled:
	CMPQ stepsLeft, $0
	JEQ  endRound
	EACH_SUM(KEEP)
	ADDQ $4, tileAt
	MOVQ stripJob_tileSteps(task), tileLeft
	JMP  tile

endRound:
	SUM_SIXTEEN
	MOVQ nextSums, AX
	MOVQ stripJob_sumsPitch(task), BX
	ADD_TO_INPUT(0)
	ADD_TO_INPUT(1)
	ADD_TO_INPUT(2)
	ADD_TO_INPUT(3)
	ADDQ $16, nextSums
	ADDQ $(4*place__size), nextPlace
	DECQ roundsLeft
	JNE  round
	VZEROUPPER
	RET

#undef STEP_SIZE
#undef STEP
