package checkpoint

import "github.com/weirstream/weir/tuple"

// packer gathers the blocks of a checkpoint that are not in the store yet into one file.
type packer struct {
	stored map[string]Extent // the latest checkpoint's blocks, by checksum
}

// pack gives every block its extent and lets go of its rows. It returns the parts of
// the new file, and the size of the blocks in it.
func (p *packer) pack(c *Checkpoint, file string) (parts [][]byte, size int64) {
	parts = [][]byte{heading("blocks")}
	start := int64(len(parts[0]))
	_ = c.eachBlock(func(_ Step, block *Block) error {
		if block.Rows == nil {
			return nil
		}
		data := tuple.AppendBatch(make([]byte, 0, block.Rows.Size()+64), block.Rows)
		sum := checksum(data)
		var known bool
		if block.Stored, known = p.stored[sum]; !known {
			block.Stored = Extent{file, start + size, int64(len(data)), sum}
			parts, size = append(parts, data), size+int64(len(data))
		}
		block.Rows = nil
		return nil
	})
	return parts, size
}

// remember notes which blocks the next checkpoint can share with c. Those in a file of
// which little else is still used are written again, so that the file can go.
func (p *packer) remember(c *Checkpoint) {
	used, size := map[string]int64{}, map[string]int64{}
	p.stored = map[string]Extent{}
	_ = c.eachBlock(func(_ Step, block *Block) error {
		at := block.Stored
		p.stored[at.Checksum] = at
		used[at.File], size[at.File] = used[at.File]+at.Length, max(size[at.File], at.Offset+at.Length)
		return nil
	})
	const worthFreeing = 1 << 20
	for sum, at := range p.stored {
		if size[at.File] > worthFreeing && used[at.File] < size[at.File]/4 {
			delete(p.stored, sum)
		}
	}
}
