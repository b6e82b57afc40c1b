package ptx

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// run gives two threads the address of 16 bytes in %rd1, and returns what they leave in %r1.
func run(body string) (uint32, error) {
	kernels, err := Parse(".entry k(.param .u64 p)\n{ld.param.u64 %rd1, [p];\n" + body + "\nst.global.u32 [%rd1], %r1; ret;\n}")
	if err != nil {
		return 0, err
	}
	var memory Memory
	address := memory.Alloc(16)
	err = kernels["k"].Launch(memory, Grid{Groups: 1, Threads: 2}, [][]byte{binary.LittleEndian.AppendUint64(nil, address)})
	return binary.LittleEndian.Uint32(memory[0]), err
}

func TestInstructions(t *testing.T) {
	for body, want := range map[string]uint32{
		"shr.s32 %r1, -8, 40;":                          0xffffffff,
		"shr.u32 %r1, -8, 1;":                           0x7ffffffc,
		"shl.b32 %r1, 1, 32;":                           0,
		"min.s32 %r1, -1, 1;":                           0xffffffff,
		"min.u32 %r1, -1, 1;":                           1,
		"clz.b32 %r1, 0;":                               32,
		"cvt.s32.s16 %r1, 32768;":                       0xffff8000,
		"mul.wide.u16 %r1, -1, 65535;":                  0xfffe0001,
		"prmt.b32 %r1, 0x80030201, 0x07060504, 0xB470;": 0xff040701,
		"cvt.rn.bf16.f32 %r1, 0f3F818000;":              0x3f82,
		"cvt.rn.f16.f32 %r1, 0fFFC00001;":               0x7fff,
		// The least subnormal times 2^126, and 1.5 × 1.0078125, which is a tie.
		"fma.rn.bf16x2 %r1, 0x3FC00001, 0x3F817E80, 0x80008000;": 0x3fc23c00,
		// (1+2^-12)² is a tie, which 2^-100 breaks only if it is not lost first.
		"fma.rn.f32 %r1, 0f3F800800, 0f3F800800, 0f0D800000;": 0x3f801001,
		"fma.rn.f32 %r1, 0f3F800800, 0f3F800800, 0f00000000;": 0x3f801000,
	} {
		got, err := run(body)
		require.NoError(t, err, body)
		assert.Equal(t, want, got, body)
	}
}

func TestRefusals(t *testing.T) {
	for body, want := range map[string]string{
		"popc.b32 %r1, 1;":                                                 "unknown instruction",
		"add.f32 %f1, %f1, %f1;":                                           "unknown instruction",
		"cvt.rn.f32.u32 %f1, 1;":                                           "unknown instruction",
		"mov.u32 %r1, %laneid;":                                            "unknown instruction",
		"ld.global.u32 %r1, [%rd1+16];":                                    "bad access",
		"ld.global.u32 %r1, [%rd1+2];":                                     "bad access",
		"ld.param.u32 %r1, [p+8];":                                         "bad access",
		"setp.eq.s32 %p1, %tid.x, 0; @%p1 bar.sync 0;":                     "disagree about a barrier",
		"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r1,%r2,%r3,%r4}, [0];": "where their warp meets",
	} {
		_, err := run(body)
		assert.ErrorContains(t, err, want, body)
	}
}
