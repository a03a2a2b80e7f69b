package postgres

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// dataset names a table without asking the server, so one with no schema is taken to be in public.
func (s Server) dataset(name tableName, columns *tuple.Schema, written bool) []operator.Dataset {
	config, err := s.parse()
	if err != nil {
		return nil // the typecheck has reported it
	}
	if strings.HasPrefix(config.Host, "/") { // the folder of a socket
		config.Host = "localhost"
	}
	return []operator.Dataset{{
		Namespace: "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))),
		Name:      cmp.Or(config.Database, config.User) + "." + name.schemaOrPublic() + "." + name.table,
		Written:   written, Schema: columns,
	}}
}
