package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	pieceSize     = 16 << 20
	mostPieces    = 10_000 // the protocol's limit
	piecesAtOnce  = 4
	abortPatience = 5 * time.Second
)

// upload writes an object unless it exists. It sends a large one in pieces itself, because
// the client's PutObject drops the condition from the step that joins them.
func (s *store) upload(ctx context.Context, key string, body joined) error {
	// An MD5 guards each body, more cheaply than a signature for each chunk.
	ifAbsent := minio.PutObjectOptions{DisableContentSha256: true}
	ifAbsent.SetMatchETagExcept("*")
	if body.size() <= pieceSize {
		whole, sum := body.section(0, body.size())
		_, err := s.client.PutObject(ctx, s.bucket, key, whole, whole.Size(), sum, "", ifAbsent)
		return err
	}
	id, err := s.client.NewMultipartUpload(ctx, s.bucket, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	pieces, err := s.uploadPieces(ctx, key, id, body)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, key, id, pieces, ifAbsent)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.bucket, key, id) // else the bucket's lifecycle rule does
	}
	return err
}

func (s *store) uploadPieces(ctx context.Context, key, id string, body joined) ([]minio.CompletePart, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	size := max(pieceSize, body.size()/mostPieces+1)
	pieces := make([]minio.CompletePart, (body.size()+size-1)/size)
	var senders sync.WaitGroup
	for first := range piecesAtOnce {
		senders.Go(func() {
			for i := first; i < len(pieces) && ctx.Err() == nil; i += piecesAtOnce {
				piece, sum := body.section(int64(i)*size, size)
				sent, err := s.client.PutObjectPart(ctx, s.bucket, key, id, i+1, piece, piece.Size(),
					minio.PutObjectPartOptions{Md5Base64: sum, DisableContentSha256: true})
				if pieces[i] = (minio.CompletePart{PartNumber: i + 1, ETag: sent.ETag}); err != nil {
					fail(err)
				}
			}
		})
	}
	senders.Wait()
	return pieces, context.Cause(ctx)
}

// section returns up to length bytes, which the client can rewind to retry, and their Content-MD5.
func (j joined) section(offset, length int64) (*io.SectionReader, string) {
	length = min(length, j.size()-offset)
	hash := md5.New()
	_, _ = io.Copy(hash, io.NewSectionReader(j, offset, length)) // neither side can fail
	return io.NewSectionReader(j, offset, length), base64.StdEncoding.EncodeToString(hash.Sum(nil))
}
