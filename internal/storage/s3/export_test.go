package s3

import "github.com/aws/aws-sdk-go-v2/service/s3/types"

// SkipParts makes a new upload count n parts as sent.
func (u *Upload) SkipParts(n int) { u.parts = make([]types.CompletedPart, n) }
