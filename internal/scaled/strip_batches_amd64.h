// The loops of strip_body_amd64.h for several inputs. Only AVX2 has them, since AVX-512 has the batch kernel.

	JLT  byItself
	CMPB stripJob_terms(task), $const_byFour
	JEQ  byFour

byEight:
	DECODE(BY_EIGHT, (codes), (blocks), S0, S1, S2, S3, S0, S1, S2, S3)
	NEXT_STEP(codes, blocks, ahead)
	ADDQ $(8*INPUT), x
	DECQ tileLeft
	JNE  byEight
	JMP  endTile

byFour:
	DECODE(FIRST_BY_FOUR, (codes), (blocks), S0, S1, S2, S3, S0, S1, S2, S3)
	DECODE(SECOND_BY_FOUR, (codes2), (blocks2), S4, S5, S6, S7, S4, S5, S6, S7)
	NEXT_STEP(codes, blocks, ahead)
	NEXT_STEP(codes2, blocks2, ahead2)
	ADDQ $(4*INPUT), x
	DECQ tileLeft
	JNE  byFour
	JMP  endTile
