package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// maxNameSize is the length at which the server would silently cut a name.
const maxNameSize = 63

// tableName is a table's name and perhaps its schema's, both exact.
type tableName struct{ schema, table string }

// qualifiedName matches one name or two. Each is in double quotes, or has no dot.
var qualifiedName = regexp.MustCompile(`^(?:("(?:[^"]|"")+"|[^.]+)\.)??("(?:[^"]|"")+"|[^.]+)$`)

func parseTableName(text string) (tableName, error) {
	parts := qualifiedName.FindStringSubmatch(text)
	if parts == nil {
		return tableName{}, fmt.Errorf("expected TABLE or SCHEMA.TABLE, not %q; put a name that has a dot in double quotes", text)
	}
	name := tableName{unquote(parts[1]), unquote(parts[2])}
	return name, errors.Join(checkName(name.schema), checkName(name.table))
}

func unquote(name string) string {
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

func checkName(name string) error {
	switch {
	case len(name) > maxNameSize:
		return fmt.Errorf("the name %q is longer than the %d bytes that PostgreSQL keeps", name, maxNameSize)
	case strings.Contains(name, "\x00"):
		return fmt.Errorf("the name %q has a NUL character", name)
	}
	return nil
}

// String returns the name as SQL.
func (n tableName) String() string {
	if n.schema == "" {
		return quote(n.table)
	}
	return quote(n.schema) + "." + quote(n.table)
}

func (n tableName) schemaOrPublic() string { return cmp.Or(n.schema, "public") }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// quoteAll returns a list of names as SQL, each after the prefix.
func quoteAll(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + quote(name)
	}
	return strings.Join(quoted, ", ")
}

// quoteLiteral is for the commands of replication, which take no parameters and know no backslashes.
func quoteLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
