package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExplain(t *testing.T) {
	for args, rows := range map[string][]string{
		"0.1": {
			"float64 0.1 +5.55e-18 0.09999999999999999 0.10000000000000002 0x3fb999999999999a 0 01111111011 1001100110011001100110011001100110011001100110011010",
			"Half 0.0999755859375 -2.44e-05 0.09991455078125 0.10003662109375 0x2e66 0 01011 1001100110",
			"E8M0FNU 0.125 +0.025 0.0625 0.25 0x7c 01111100",
			"E2M1FN 0 -0.1 -0.5 0.5 0x0 0 00 0",
		},
		"-2.5":    {"BF16 -2.5 0 -2.515625 -2.484375 0xc020 1 10000000 0100000", "E8M0FNU cannot hold it - - - - -"},
		"-- -464": {"E4M3FN -448 +16 - -416 0xfe 1 1111 110"},
		"465":     {"E4M3FN NaN overflow - - 0x7f 0 1111 111", "E2M1FN 6 overflow 4 - 0x7 0 11 1"},
		"1e99999": {"Half +Inf overflow 65504 - 0x7c00 0 11111 0000000000"},
		"-Inf":    {"E5M2 -Inf - - -57344 0xfc 1 11111 00"},
		"nan":     {"Half NaN - - - 0x7e00 0 11111 1000000000", "E2M1FN cannot hold it - - - - -"},

		// These are ties as float64s, and only the text is above them.
		"1.00048828125000000000001": {"Half 1.0009765625 +0.000488 1 1.001953125 0x3c01 0 01111 0000000001"},
		"2.50000000000000000000001": {"E2M1FN 3 +0.5 2 4 0x5 0 10 1"},

		"bfloat16 0x3DCD":    {"BF16 0.10009765625 normal 0.099609375 0.1005859375 0x3dcd 0 01111011 1001101"},
		"fp16 8001":          {"Half -5.960464477539063e-08 subnormal -1.1920928955078125e-07 -0 0x8001 1 00000 0000000001"},
		"F8_E4M3 0 0111 100": {"E4M3FN 1.5 normal 1.375 1.625 0x3c 0 0111 100"},
		"fp4 0b111":          {"E2M1FN 6 normal 4 - 0x7 0 11 1"},
	} {
		assert.Subset(t, squeezed(invoke(t, 0, append([]string{"explain"}, strings.Fields(args)...)...)), rows, args)
	}
}
