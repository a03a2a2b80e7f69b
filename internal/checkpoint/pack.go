package checkpoint

import "github.com/weirstream/weir/tuple"

// packer gathers the blocks of a checkpoint that are not in the store yet into one file.
type packer struct {
	stored map[string]Extent // the latest checkpoint's blocks, by checksum
	files  map[string]int64  // and all its files, with their sizes
}

// pack gives every block its extent and lets go of its rows. It returns the parts of
// the new file, and the size of the blocks in it.
func (p *packer) pack(c *Checkpoint, file string) (parts [][]byte, size int64) {
	parts = [][]byte{heading("blocks")}
	start := int64(len(parts[0]))
	added := map[string]Extent{} // by checksum
	for _, block := range c.blocks() {
		if block.Rows == nil {
			continue
		}
		data := tuple.AppendBatch(make([]byte, 0, block.Rows.Size()+64), block.Rows)
		sum := checksum(data)
		var known bool
		if block.Stored, known = p.stored[sum]; !known {
			block.Stored, known = added[sum]
		}
		if !known {
			block.Stored = Extent{File: file, Offset: start + size, Length: int64(len(data)), Checksum: sum}
			added[sum] = block.Stored
			parts, size = append(parts, data), size+int64(len(data))
		}
		block.Rows = nil
	}
	for _, block := range c.blocks() {
		if block.Stored.File == file {
			block.Stored.FileSize = start + size
		}
	}
	return parts, size
}

// remember notes which blocks the next checkpoint can share with c. Those in a file of
// which little else is still used are written again, so that the file can go.
func (p *packer) remember(c *Checkpoint) {
	p.stored, p.files = map[string]Extent{}, c.files()
	for _, block := range c.blocks() {
		p.stored[block.Stored.Checksum] = block.Stored
	}
	used := map[string]int64{}
	for _, at := range p.stored {
		used[at.File] += at.Length
	}
	const worthFreeing = 1 << 20
	for sum, at := range p.stored {
		if at.FileSize > worthFreeing && used[at.File] < at.FileSize/4 {
			delete(p.stored, sum)
		}
	}
}
