package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/tuple"
)

// lookupTimeout is how long a query may take before it is tried on a new connection.
const lookupTimeout = time.Minute

// answer is what the table says to one key.
type answer struct {
	values [][]byte // of the added columns, in text form; nil if no row matches
	err    error    // why rows with this key are rejected
}

// lookupQuery asks a table about many keys at once.
type lookupQuery struct {
	name  tableName
	keys  []string
	added *tuple.Schema
}

// answers is the outcome of one query.
type answers struct {
	byKey   []answer
	decoder *rowDecoder
}

// asker runs a lookupQuery, for one goroutine at a time.
type asker struct {
	lookupQuery
	link *link

	// What is known of the table, for one connection.
	known   *connection
	columns []column // of the key
	sql     string
	decoder *rowDecoder
}

// ask answers each row of the key columns, which have no nulls.
func (a *asker) ask(ctx context.Context, keys []*tuple.Vector) (found answers, err error) {
	err = a.link.do(ctx, func(conn *connection) error {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		if err := a.inspect(ctx, conn); err != nil {
			return err
		}
		found = answers{make([]answer, keys[0].Len()), a.decoder}
		rows := make([]int32, len(found.byKey))
		for i := range rows {
			rows[i] = int32(i)
		}
		var spelled spelledRows
		spelled.fill(keys, len(rows), a.columns)
		return sift(rows, func(rows []int32) error { return a.try(ctx, conn, &spelled, rows, found.byKey) }, func(row int32, cause error) {
			found.byKey[row] = answer{err: fmt.Errorf("table %s cannot be asked for the key: %w", a.name, cause)}
		})
	})
	return found, err
}

func (a *asker) inspect(ctx context.Context, conn *connection) error {
	if a.known == conn {
		return nil
	}
	t, err := describe(ctx, conn, a.name)
	if err != nil {
		return err
	}
	if a.columns, err = t.find(a.keys...); err != nil {
		return err
	}
	if a.decoder, err = newRowDecoder(a.added, t); err != nil {
		return err
	}
	var arrays, names, matches []string
	for i, key := range a.columns {
		arrays, names = append(arrays, fmt.Sprintf("$%d::text[]", i+1)), append(names, fmt.Sprint("k", i))
		matches = append(matches, fmt.Sprintf("t.%s = k.k%d::%s", quote(key.name), i, key.sqlType))
	}
	selected := strings.TrimSuffix("k.n, "+quoteAll("t.", a.added.Names()), ", ")
	a.known, a.sql = conn, fmt.Sprintf("SELECT %s FROM unnest(%s) WITH ORDINALITY k (%s, n) JOIN %s t ON %s",
		selected, strings.Join(arrays, ", "), strings.Join(names, ", "), a.name, strings.Join(matches, " AND "))
	return nil
}

var errSeveral = errors.New("several rows of the table have the key")

func (a *asker) try(ctx context.Context, conn *connection, keys *spelledRows, rows []int32, into []answer) error {
	params := make([]string, len(a.keys))
	for i := range params {
		array := []byte{'{'}
		for _, row := range rows {
			array, into[row] = append(appendElement(array, keys.row(row)[i]), ','), answer{}
		}
		array[len(array)-1] = '}'
		params[i] = string(array)
	}
	return conn.each(ctx, a.sql, params, func(values [][]byte) error {
		place, err := strconv.Atoi(string(values[0]))
		if err != nil {
			return err
		}
		found := &into[rows[place-1]]
		if found.values != nil {
			found.err = errSeveral
			return nil
		}
		found.values = make([][]byte, len(values)-1)
		for i, value := range values[1:] {
			found.values[i] = bytes.Clone(value)
		}
		return nil
	})
}
