package file

// ColumnarFormats are the formats that are read and written by column.
type ColumnarFormats struct{}
