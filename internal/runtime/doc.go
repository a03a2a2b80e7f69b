// Package runtime runs a physical plan.
//
// A task runs one stage for one partition on one goroutine. It holds a node for each
// step of the stage, and a node holds the operator's current instance. Everything
// that moves between nodes is a message: rows, a window mark, a watermark, the end
// of a chunk, a barrier or a final mark. Inside a task a message is a direct call.
// Between tasks it goes through a queue, and the consumer's inbox makes one stream
// of all its queues.
//
// Nothing on a task's goroutine waits for room. An emit overdraws its queue, and a
// message that a node cannot take yet is parked in front of it. Between messages
// the task leaves alone the nodes that have no room, and answers commands.
package runtime
