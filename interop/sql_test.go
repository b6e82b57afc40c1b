//go:build unix

package interop

import (
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pgvector/pgvector-go"
	pgxvec "github.com/pgvector/pgvector-go/pgx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

// startPostgres runs a server of the test's own, on a socket in its folder.
func startPostgres(t *testing.T) *sql.DB {
	programs := os.Getenv("HALF_POSTGRES")
	if programs == "" {
		t.Skip("HALF_POSTGRES must name the bin folder of a PostgreSQL with pgvector: `make test-interop` installs one")
	}
	folder, err := os.MkdirTemp("", "half") // t.TempDir's parent is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	var attributes syscall.SysProcAttr
	if os.Getuid() == 0 { // as which it will not run
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(folder, nobody, nobody))
	}
	control := func(args ...string) {
		cmd := exec.Command(filepath.Join(programs, "pg_ctl"), append(args, "-D", folder)...)
		cmd.SysProcAttr, cmd.Dir = &attributes, folder
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	control("init", "-o", "--username=half --no-sync")
	control("start", "-l", "log", "-o", "-h '' -k "+folder)
	t.Cleanup(func() { control("stop", "-m", "immediate") })
	db, err := sql.Open("pgx", "user=half dbname=postgres port=5432 host="+folder)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	_, err = db.Exec(`CREATE EXTENSION vector; CREATE TABLE items (score real, embedding halfvec)`)
	require.NoError(t, err)
	return db
}

func TestSQL(t *testing.T) {
	db := startPostgres(t)
	t.Run("real", func(t *testing.T) {
		_, err := db.Exec(`INSERT INTO items (score) VALUES ($1)`, half.BF16FromFloat32(4096))
		require.NoError(t, err)
		var score half.BF16
		err = db.QueryRow(`SELECT score FROM items WHERE score = 4096`).Scan(&score)
		require.NoError(t, err)
		assert.Equal(t, float32(4096), score.Float32())

		var missing sql.Null[half.BF16]
		require.NoError(t, db.QueryRow(`SELECT NULL::real`).Scan(&missing))
		assert.False(t, missing.Valid)
	})

	// Every finite Half, in vectors shorter than pgvector's limit.
	for start := 0; start < 1<<16; start += 1 << 13 {
		var values []half.Half
		for bits := range 1 << 13 {
			if h := half.FromBits(uint16(start + bits)); h.IsFinite() {
				values = append(values, h)
			}
		}
		_, err := db.Exec(`TRUNCATE items`)
		require.NoError(t, err)

		text, err := json.Marshal(values)
		require.NoError(t, err)
		_, err = db.Exec(`INSERT INTO items (embedding) VALUES ($1)`, string(text))
		require.NoError(t, err)

		var loaded []half.Half
		err = db.QueryRow(`SELECT embedding FROM items`).Scan(&text)
		require.NoError(t, err)
		err = json.Unmarshal(text, &loaded)
		require.NoError(t, err)
		assert.True(t, slices.Equal(values, loaded), "from %#x", start)
	}
}

func TestBinaryHalfvec(t *testing.T) {
	pooled, err := startPostgres(t).Conn(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, pooled.Close()) }()
	require.NoError(t, pooled.Raw(func(driverConn any) error {
		checkBinaryHalfvec(t, driverConn.(*stdlib.Conn).Conn())
		return nil
	}))
}

func checkBinaryHalfvec(t *testing.T, conn *pgx.Conn) {
	ctx, floats := t.Context(), append(weights(), 1e-5)

	var oid uint32
	err := conn.QueryRow(ctx, `SELECT 'halfvec'::regtype::oid`).Scan(&oid)
	require.NoError(t, err)
	conn.TypeMap().RegisterType(&pgtype.Type{Name: "halfvec", OID: oid, Codec: pgtype.ByteaCodec{}})

	raw := make([]byte, 4+2*len(floats)) // a count, two bytes of zero, and the values
	binary.BigEndian.PutUint16(raw, uint16(len(floats)))
	half.Encode[half.Half](raw[4:], floats, binary.BigEndian)
	_, err = conn.Exec(ctx, `INSERT INTO items (embedding) VALUES ($1)`, raw)
	require.NoError(t, err)

	err = conn.QueryRow(ctx, `SELECT embedding FROM items`).Scan(&raw)
	require.NoError(t, err)
	loaded := make([]float32, binary.BigEndian.Uint16(raw))
	half.Decode[half.Half](loaded, raw[4:], binary.BigEndian)
	for i, f := range floats {
		require.Equal(t, half.FromFloat32(f).Float32(), loaded[i])
	}

	// pgvector-go stores the same value.
	require.NoError(t, pgxvec.RegisterTypes(ctx, conn))
	var isSame bool
	require.NoError(t, conn.QueryRow(ctx, `SELECT embedding = $1 FROM items`, pgvector.NewHalfVector(floats)).Scan(&isSame))
	assert.True(t, isSame)
}
