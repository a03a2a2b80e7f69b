package runtime

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/tuple"
)

// wire builds the job's tasks and nodes, and the queues between them.
func (j *Job) wire() {
	tasksOf := map[*plan.Stage][]*task{}
	for _, stage := range j.plan.Stages {
		for range stage.Partitions {
			t := &task{job: j, alarm: make(chan struct{}, 1), ended: make(chan struct{})}
			t.settled.Store(unsettled)
			tasksOf[stage], j.tasks = append(tasksOf[stage], t), append(j.tasks, t)
		}
	}
	outputsOf := map[*plan.OutPort][]*output{} // by partition
	for _, op := range j.plan.Operators {
		m := newMember(op, j.run.sessions[op.Name])
		j.members = append(j.members, m)
		for _, step := range op.Steps {
			var nodes []*node
			for partition, t := range tasksOf[step.Stage] {
				nodes = append(nodes, j.newNode(m, step, t, partition))
			}
			for i, port := range step.Ports() {
				j.taps[port] = new(tapSet)
				for _, n := range nodes {
					n.outputs = append(n.outputs, &output{port: port, taps: j.taps[port]})
					outputsOf[port] = append(outputsOf[port], n.outputs[i])
				}
			}
			for _, edge := range step.Edges() {
				j.connect(edge, tasksOf[edge.From.Step.Stage], outputsOf[edge.From], nodes)
			}
			m.nodes, j.nodes = append(m.nodes, nodes), append(j.nodes, nodes...)
		}
	}
	j.unfinished.Store(int64(len(j.nodes)))
}

func (j *Job) newNode(m *member, step *plan.Step, t *task, partition int) *node {
	n := &node{
		job: j, member: m, step: step, task: t, partition: partition,
		parked: backlog{batchSize: j.batchSize}, closed: make([]bool, len(step.In)),
		leftover: make([]*tuple.Batch, len(step.In)), sequenced: slices.ContainsFunc(step.Ports(), (*plan.OutPort).Sequenced),
		offered: tuple.BeforeTime, watermark: tuple.BeforeTime, sent: message{watermark: tuple.BeforeTime},
	}
	n.shownWatermark.Store(tuple.BeforeTime)
	if step.IsSource() {
		n.source = &sourceNode{node: n, splits: m.splits}
	} else if len(t.nodes) == 0 {
		t.inbox = newInbox(n)
	}
	t.nodes = append(t.nodes, n)
	return n
}

// connect joins an edge's outputs to its consumers. Every producer gets a queue to
// every consumer, since watermarks and barriers go to all even where rows do not.
func (j *Job) connect(edge *plan.Edge, producers []*task, outputs []*output, consumers []*node) {
	if edge.Exchange == plan.Fused {
		for partition, out := range outputs {
			out.fused = append(out.fused, consumers[partition])
		}
		return
	}
	inbound := make([][]*queue, len(consumers))
	for partition, out := range outputs {
		r := &route{edge: edge, chosen: make([][]int32, len(consumers))}
		for i, consumer := range consumers {
			q := &queue{edge: edge, producer: producers[partition], consumer: consumer.task}
			q.backlog.batchSize = j.batchSize
			r.queues, inbound[i] = append(r.queues, q), append(inbound[i], q)
		}
		r.home = r.queues[partition%len(consumers)]
		out.routes = append(out.routes, r)
	}
	for i, consumer := range consumers {
		consumer.task.inbox.connect(edge, inbound[i])
	}
}
