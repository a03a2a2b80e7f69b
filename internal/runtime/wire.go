package runtime

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// wire builds the execution's tasks and nodes, and the queues between them.
func (e *Execution) wire() {
	tasksOf := map[*plan.Stage][]*task{}
	for _, stage := range e.plan.Stages {
		for partition := range stage.Partitions {
			t := &task{execution: e, place: Place{stage, partition}, alarm: make(chan struct{}, 1), ended: make(chan struct{})}
			t.settled.Store(unsettled)
			tasksOf[stage], e.tasks = append(tasksOf[stage], t), append(e.tasks, t)
		}
	}
	nodesOf := map[*plan.Step][]*node{}
	for _, op := range e.plan.Operators {
		v := newVertex(op, e.run.sessions[op])
		v.place, e.vertices = len(e.vertices), append(e.vertices, v)
		if op.IsRejects {
			e.rejects = v
		} else {
			e.declared = append(e.declared, v)
		}
		for _, step := range op.Steps {
			tasks := tasksOf[step.Stage]
			if op.Partition() != plan.Every && len(tasks) > 1 {
				tasks = tasks[op.Partition():][:1]
			}
			for _, port := range step.Ports() {
				e.taps[port] = new(tapSet)
			}
			for partition, t := range tasks {
				nodesOf[step] = append(nodesOf[step], e.newNode(v, step, t, partition))
			}
			for _, edge := range step.Edges() {
				e.connect(edge, nodesOf[edge.From.Step], nodesOf[step])
			}
			v.nodes, e.nodes = append(v.nodes, nodesOf[step]), append(e.nodes, nodesOf[step]...)
		}
	}
	if e.run.hosted == nil { // sources in different processes cannot wait for each other
		e.setPaces()
	}
	e.planEpochs()
	e.unfinished.Store(int64(len(e.nodes)))
}

func (e *Execution) newNode(v *vertex, step *plan.Step, t *task, partition int) *node {
	n := &node{
		execution: e, vertex: v, step: step, task: t, partition: partition,
		input: newInputQueue(step.In, e.batchSize, slices.ContainsFunc(step.Ports(), (*plan.OutPort).Sequenced)), time: newWatermarks(),
		saved: statestore.Snapshot{},
	}
	for _, port := range step.Ports() {
		n.outputs = append(n.outputs, &output{port: port, taps: e.taps[port]})
	}
	n.shownWatermark.Store(tuple.BeforeTime)
	if step.IsSource() {
		n.source = &sourceDriver{node: n, splits: v.splits, promised: tuple.BeforeTime}
	} else if len(t.nodes) == 0 {
		t.inbox = newInbox(n)
	}
	t.nodes = append(t.nodes, n)
	return n
}

// connect joins an edge's producers to its consumers.
func (e *Execution) connect(edge *plan.Edge, producers, consumers []*node) {
	switch {
	case edge.Only != nil:
		// Either end is a child, which has one node, or a door, which has one for each partition.
		e.connectAll(edge, producers[min(*edge.Only, len(producers)-1):][:1], consumers[min(*edge.Only, len(consumers)-1):][:1])
	case edge.Local || edge.Exchange == plan.Fused:
		for i := range producers {
			e.connectAll(edge, producers[i:i+1], consumers[i:i+1])
		}
	default:
		e.connectAll(edge, producers, consumers)
	}
}

// connectAll gives every producer a queue to every consumer, since watermarks and
// barriers go to all even where rows do not.
func (e *Execution) connectAll(edge *plan.Edge, producers, consumers []*node) {
	port := slices.Index(edge.From.Step.Ports(), edge.From)
	if edge.Exchange == plan.Fused {
		out := producers[0].outputs[port]
		out.fused = append(out.fused, consumers[0])
		return
	}
	inbound := make([][]*queue, len(consumers))
	for partition, producer := range producers {
		r := &route{edge: edge, chosen: make([][]int32, len(consumers))}
		for i, consumer := range consumers {
			if !e.runs(producer.task) && !e.runs(consumer.task) {
				continue
			}
			q := &queue{edge: edge, producer: producer.task, consumer: consumer.task}
			q.backlog.batchSize = e.batchSize
			r.queues, inbound[i] = append(r.queues, q), append(inbound[i], q)
		}
		if e.runs(producer.task) {
			r.home = r.queues[partition%len(consumers)]
			producer.outputs[port].routes = append(producer.outputs[port].routes, r)
		}
	}
	for i, consumer := range consumers {
		consumer.task.inbox.connect(edge, inbound[i])
	}
}

// runs reports whether a task runs in this process.
func (e *Execution) runs(t *task) bool { return e.run.hosted == nil || *e.run.hosted == t.place }
