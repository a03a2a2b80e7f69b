package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

// match says how the rows of a table are found for a delete or an update. An index narrows them down, and
// their text decides the rest, since that has an equality for every type and for null.
type match struct {
	columns     []column // those of the input
	identifying []int
	byKey       bool

	indexed []int // the columns that a plain index is searched by
	hashed  []int // or else those of an index on their hash
	unique  bool  // an index keeps two rows from having one key
}

// index is a B-tree of a table.
type index struct {
	Columns    []*string // nil for an expression
	Definition []string  // of each of those
	Reads      []string  // the columns that its expressions read
	Unique     bool
}

const indexesQuery = `SELECT json_build_object('unique', indisunique,
	'columns', (SELECT json_agg(attname ORDER BY place) FROM unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY k (number, place)
		LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number),
	'definition', (SELECT json_agg(pg_get_indexdef(indexrelid, place, true) ORDER BY place) FROM generate_series(1, indnkeyatts) place),
	'reads', (SELECT json_agg(DISTINCT attname) FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
		WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refclassid = classid AND refobjid = indrelid))
	FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
	WHERE indrelid = $1 AND indisvalid AND indpred IS NULL AND amname = 'btree' ORDER BY indexrelid`

const hashFunction = "hash_record_extended"

func (m mirror) findMatch(ctx context.Context, conn *connection, t *table, columns []column) (match, error) {
	found := match{columns: columns, identifying: m.identifying(), byKey: len(m.key) > 0}
	var indexes []index
	err := conn.each(ctx, indexesQuery, []string{t.oid}, func(values [][]byte) error {
		indexes = append(indexes, index{})
		return connector.Permanent(json.Unmarshal(values[0], &indexes[len(indexes)-1]))
	})
	var isExact bool // the plain index gives at most one row
	for _, x := range indexes {
		leading := found.leading(x)
		exact := x.Unique && len(leading) == len(x.Columns)
		if found.unique = found.unique || exact; exact && !isExact || exact == isExact && len(leading) > len(found.indexed) {
			found.indexed, isExact = leading, exact
		}
		if hashable := found.hashable(); strings.HasPrefix(x.Definition[0], hashFunction+"(") && sameNames(x.Reads, found.names(hashable)) {
			found.hashed = hashable
		}
	}
	if isExact || len(found.indexed) == len(found.identifying) {
		found.hashed = nil
	} else if found.hashed != nil {
		found.indexed = nil
	}
	return found, err
}

func sameNames(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// leading returns the identifying columns with which an index begins.
func (m match) leading(x index) (places []int) {
	for i, name := range x.Columns {
		at := slices.IndexFunc(m.identifying, func(place int) bool {
			c := m.columns[place]
			if c.element != "json" {
				return name != nil && *name == c.name
			}
			spelled, _, isCast := strings.Cut(strings.Trim(x.Definition[i], "()"), "::text")
			return isCast && unquote(spelled) == c.name
		})
		if at < 0 {
			break
		}
		places = append(places, m.identifying[at])
	}
	return places
}

func (m match) names(places []int) (names []string) {
	for _, place := range places {
		names = append(names, m.columns[place].name)
	}
	return names
}

// hashable returns the identifying columns whose types are known to have a hash, in the order of their names.
func (m match) hashable() []int {
	places := slices.DeleteFunc(slices.Clone(m.identifying), func(place int) bool {
		_, known := weirTypes[m.columns[place].element]
		return !known && !slices.Contains([]string{"text", "varchar", "bpchar", "numeric", "uuid"}, m.columns[place].element)
	})
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(m.columns[a].name, m.columns[b].name) })
	return places
}

func (m match) hasIndex() bool { return len(m.indexed)+len(m.hashed) > 0 }

// comparable casts a value of the column to text if it is json, which has no equality.
func (c column) comparable(value string) string {
	switch {
	case c.element != "json":
		return value
	case c.isArray:
		return "(" + value + "::text[])"
	}
	return "(" + value + "::text)"
}

// side spells a column, by its place in the input, on one side of a condition.
type side func(place int) string

func (m match) bare(place int) string   { return quote(m.columns[place].name) }
func (m match) stored(place int) string { return "t." + m.bare(place) }
func given(place int) string            { return "u.k" + strconv.Itoa(place) }

func (m match) comparables(places []int, of side) string {
	return listOf(places, func(_, place int) string { return m.columns[place].comparable(of(place)) })
}

func (m match) hashSQL(places []int, of side) string {
	return fmt.Sprintf("%s(ROW(%s), 0)", hashFunction, m.comparables(places, of))
}

// textSQL spells some columns as one text. In a key, -0 is 0.
func (m match) textSQL(places []int, of side) string {
	return "ROW(" + listOf(places, func(_, place int) string {
		if c := m.columns[place]; m.byKey && !c.isArray && weirTypes[c.element].Kind() == tuple.KindFloat {
			return of(place) + " + 0"
		}
		return of(place)
	}) + `)::text COLLATE "C"`
}

// condition holds for the rows t that are the given row u. Nulls has a 1 for each indexed column in which that is null.
func (m match) condition(nulls string) string {
	var conditions []string
	for i, place := range m.indexed {
		if c := m.columns[place]; nulls[i] == 1 {
			conditions = append(conditions, c.comparable(m.stored(place))+" IS NULL")
		} else {
			conditions = append(conditions, c.comparable(m.stored(place))+" = "+c.comparable(given(place)))
		}
	}
	if len(m.hashed) > 0 {
		conditions = append(conditions, m.hashSQL(m.hashed, m.stored)+" = "+m.hashSQL(m.hashed, given))
	}
	rest := slices.DeleteFunc(slices.Clone(m.identifying), func(place int) bool { return m.byKey && slices.Contains(m.indexed, place) })
	if len(rest) > 0 {
		conditions = append(conditions, m.textSQL(rest, m.stored)+" = "+m.textSQL(rest, given))
	}
	return strings.Join(conditions, " AND ")
}

// indexSQL makes an index that suits the table, or is "" if none would. A B-tree refuses long values, so a
// key that may have them gets an index on its hash, unless it is to be enforced.
func (m match) indexSQL(table tableName, enforced bool, server *connection) string {
	const mostIndexed = 32
	isLong := func(place int) bool {
		c := m.columns[place]
		return c.isArray || slices.Contains([]string{"text", "varchar", "bytea", "json", "jsonb"}, c.element)
	}
	if enforced || m.byKey && len(m.identifying) <= mostIndexed && !slices.ContainsFunc(m.identifying, isLong) {
		sql := fmt.Sprintf("CREATE UNIQUE INDEX ON %s (%s)", table, m.comparables(m.identifying, m.bare))
		if !strings.HasPrefix(server.ParameterStatus("server_version"), "14") {
			sql += " NULLS NOT DISTINCT"
		}
		return sql
	} else if hashable := m.hashable(); len(hashable) > 0 {
		return fmt.Sprintf("CREATE INDEX ON %s (%s)", table, m.hashSQL(hashable, m.bare))
	}
	return ""
}
