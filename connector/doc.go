// Package connector holds what the connectors to brokers, databases and web services
// have in common. It links no client: those are in the subpackages.
//
// A source embeds [Decoding] in its config, and turns messages into rows with a
// [Decoder]. If its server wants acknowledgements, [Acks] holds them until the rows
// are safe. A sink embeds [Encoding], and makes messages of rows by a [Template]. If it is
// exactly once, an [Outbox] holds them until their checkpoint is safe, and
// [Overflowing] keeps those on disk for which it has no room.
//
// Both embed [Retry], take a [TLS], and may wait for their server in a [Call]. Package
// connectortest has the suite that each must pass.
package connector
