// How AVX2 reads thirty-two 6-bit codes: sixteen from byte 0 on, and sixteen from byte 8.

// Four codes lie in the three bytes from b on. These are the two bytes that
// hold each, and the powers of two that move it from bit 0, 6, 4 or 10 to bit 10.
#define FOUR_FROM(b) (0x0201020101000100+b*0x0101010101010101)
#define TO_BIT_TEN (1<<10+1<<(16+4)+1<<(32+6)+1<<48)
VECTOR(firstSixes, FOUR_FROM(0), FOUR_FROM(3), FOUR_FROM(6), FOUR_FROM(9))
VECTOR(secondSixes, FOUR_FROM(4), FOUR_FROM(7), FOUR_FROM(10), FOUR_FROM(13))
