package storage

import (
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"
)

// Only the choice is tested: no request is made.
func TestInstanceMetadataIsUsedOnlyWhenAskedFor(t *testing.T) {
	var s s3Settings
	require.IsType(t, &credentials.Static{}, s.provider())
	require.NoError(t, s.Set("ursus.s3.instance_metadata", "true"))
	require.IsType(t, &credentials.IAM{}, s.provider())
}
