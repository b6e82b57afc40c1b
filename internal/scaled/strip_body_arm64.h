// The loops of the strip kernel in NEON. This file is included once in each body, which first defines:
//
//	STEP_SIZE  the bytes in a step of codes.
//	DECODE(USE, row, scales, s)
//	           hands a step's weights to a USE, sixteen at a time, and moves row past their codes.
//	CHECK      leaves NaNs in y if a code was misread, and otherwise zeros.

	ADD  $stripJob_places, R(task), R(nextPlace)
	MOVD stripJob_rounds(R(task)), R(roundsLeft)
	CMP  $const_byDifference, R(terms)
	BEQ  differenceRound
	BLT  byFactor

	// A round sums along two rows, or with byEight along one, a tile at a time.
round:
	MOVD stripJob_secondPlace(R(task)), R(scratch)
	ADD  R(scratch), R(nextPlace), R(secondPlace)
	AIM(nextPlace, codes, blocks, ahead)
	AIM(secondPlace, codes2, blocks2, ahead2)
	START_ROUND
	ZERO4(totals)
	ZERO4(totals+4)

tile:
	START_TILE
	ZERO4(0)
	ZERO4(4)
	CMP $const_byOne, R(terms)
	BEQ byOne
	BLT byItself
	CMP $const_byFour, R(terms)
	BEQ byFour

byEight:
	ADD  $(4*INPUT), R(x), R(laterInputs)
	DECODE(BY_EIGHT, codes, blocks, 0)
	END_STEP(codes, blocks, ahead)
	ADD  $(8*INPUT), R(x)
	SUBS $1, R(tileLeft)
	BNE  byEight
	B    endTile

byFour:
	DECODE(BY_FOUR, codes, blocks, 0)
	DECODE(BY_FOUR, codes2, blocks2, 4)
	END_STEP(codes, blocks, ahead)
	END_STEP(codes2, blocks2, ahead2)
	ADD  $(4*INPUT), R(x)
	SUBS $1, R(tileLeft)
	BNE  byFour
	B    endTile

byItself:
	DECODE(BY_ITSELF, codes, blocks, 0)
	DECODE(BY_ITSELF, codes2, blocks2, 4)
	END_STEP(codes, blocks, ahead)
	END_STEP(codes2, blocks2, ahead2)
	SUBS $1, R(tileLeft)
	BNE  byItself
	WITH_SCALES(SCALE) // Squares take the scale twice.
	B    endTile

byOne:
	DECODE(BY_ONE, codes, blocks, 0)
	END_STEP(codes, blocks, ahead)
	MOVD stripJob_rows(R(task)), R(scratch)
	CMP  $1, R(scratch)
	BEQ  nextByOne // A row that is alone in the list is not read twice.
	DECODE(BY_ONE, codes2, blocks2, 4)
	END_STEP(codes2, blocks2, ahead2)

nextByOne:
	ADD  $INPUT, R(x)
	SUBS $1, R(tileLeft)
	BNE  byOne

endTile:
	WITH_SCALES(ADD_TO_TOTAL)
	ADD  $4, R(tileAt)
	MOVD stripJob_tileSteps(R(task)), R(tileLeft)
	CBNZ R(stepsLeft), tile

	// Add across each of the eight totals.
	CHECK
	LDP_Q(0, 1, nextSums, 0)
	ADD_ACROSS(0, totals)
	ADD_ACROSS(1, totals+4)
	STP_Q_POST(0, 1, nextSums, 32)
	ADD  $place__size, R(secondPlace), R(nextPlace)
	SUBS $1, R(roundsLeft)
	BNE  round
	RET

	// A round of byDifference takes one row. Each weight takes its scale, so the sums run on from tile to tile.
differenceRound:
	AIM(nextPlace, codes, blocks, ahead)
	START_ROUND
	ZERO4(0)

differenceTile:
	START_TILE
	LOAD_SCALE(nextPlace, tileScale)
	FMOVS stripJob_missingUnit(R(task)), F(weightScale)
	FMUL_4S(weightScale, weightScale, tileScale)

byDifference:
	DECODE_ROUNDED(codes, blocks)
	END_STEP(codes, blocks, ahead)
	ADD  $(2*INPUT), R(x)
	SUBS $1, R(tileLeft)
	BNE  byDifference
	ADD  $4, R(tileAt)
	MOVD stripJob_tileSteps(R(task)), R(tileLeft)
	CBNZ R(stepsLeft), differenceTile

	// Add across the four sums, and then across those four numbers and the row's old sum.
	CHECK
	LDR_S(4, nextSums, 0)
	ADD_ACROSS(4, 0)
	FADDP_4S(4, 4, 4)
	FADDP_4S(4, 4, 4)
	STR_S_POST(4, nextSums, 4)
	ADD  $place__size, R(nextPlace)
	SUBS $1, R(roundsLeft)
	BNE  differenceRound
	RET

	// byFactor keeps the sums of one step's columns in registers, and goes down the rows.
byFactor:
	MOVD place_codes(R(nextPlace)), R(stepCodes)
	MOVD place_blocks(R(nextPlace)), R(stepBlocks)
	ADD_FIELD(stripJob_start+distance_codes, stepCodes)
	ADD_FIELD(stripJob_start+distance_blocks, stepBlocks)
	MOVD stripJob_steps(R(task)), R(stepsLeft)
	MOVD stripJob_codesAhead(R(task)), R(ahead)

step:
	MOVD R(stepCodes), R(codes)
	MOVD R(stepBlocks), R(blocks)
	MOVD input+8(FP), R(x)
	MOVD place_tiles(R(nextPlace)), R(rowScale)
	ADD_FIELD(stripJob_start+distance_tiles, rowScale)
	MOVD stripJob_rounds(R(task)), R(rowsLeft)
	MOVI_2D(seen)
	EACH_PAIR_OF_SUMS(LDP_Q)

row:
	VLD1R.P 4(R1), [V16.S4] // the next input, into factor
	FMOVS   0(R(rowScale)), F(t)
	FMUL_4S_LANE(factor, factor, t, 0)
	ADD     R(ahead), R(codes), R(scratch)
	PRFM    (R16), PLDL2KEEP
	DECODE(BY_FACTOR, codes, blocks, 0)
	SUB     $STEP_SIZE, R(codes)
	ADD_FIELD(stripJob_down+distance_codes, codes)
	ADD_FIELD(stripJob_down+distance_blocks, blocks)
	ADD_FIELD(stripJob_down+distance_tiles, rowScale)
	SUBS    $1, R(rowsLeft)
	BNE     row

	CHECK
	EACH_PAIR_OF_SUMS(SPOIL_AND_STORE)
	ADD  $INPUT, R(nextSums)
	ADD  $STEP_SIZE, R(stepCodes)
	ADD  R(blocksPerStep), R(stepBlocks)
	SUBS $1, R(stepsLeft)
	BNE  step
	RET

#undef STEP_SIZE
#undef DECODE
#undef CHECK
