package interop

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

func TestArrowAndParquet(t *testing.T) {
	values, file := sample(), new(bytes.Buffer)

	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(half.ViewBytes(values))} // no nulls
	column := array.NewFloat16Data(array.NewData(arrow.FixedWidthTypes.Float16, len(values), buffers, nil, 0, 0))
	assert.Equal(t, float32(1000.5), column.Value(2).Float32())

	schema := arrow.NewSchema([]arrow.Field{{Name: "weight", Type: column.DataType()}}, nil)
	table := array.NewTableFromSlice(schema, [][]arrow.Array{{column}})
	err := pqarrow.WriteTable(table, file, 1<<20, nil, pqarrow.DefaultWriterProps())
	require.NoError(t, err)

	table, err = pqarrow.ReadTable(t.Context(), bytes.NewReader(file.Bytes()), nil,
		pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	whole := table.Column(0).Data().Chunk(0).(*array.Float16)
	for start, column := range []*array.Float16{whole, array.NewSlice(whole, 1, 5).(*array.Float16)} {
		loaded, err := half.ViewAs[half.Half](arrow.Float16Traits.CastToBytes(column.Values()))
		require.NoError(t, err)
		assert.Equal(t, values[start:], loaded)
	}
}
