package file

// Remotes are the stores whose files are named by URL.
type Remotes struct{}
