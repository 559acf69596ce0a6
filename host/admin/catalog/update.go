package catalog

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
)

// DefaultURL is where Update downloads from, unless the caller names a mirror.
const DefaultURL = "https://models.dev/api.json"

const downloadTimeout = time.Minute

// UpdateResult describes the file that Update wrote.
type UpdateResult struct {
	Path          string `json:"path"`
	ProviderCount int    `json:"providerCount"`
	ModelCount    int    `json:"modelCount"`
	// SkippedCount is the number of invalid records that were left out.
	SkippedCount int `json:"skippedCount"`
}

// Update downloads models.dev's api.json from url, and replaces the previous download atomically.
// After an error the previous download is unchanged.
func Update(ctx context.Context, cfg *config.Config, url string) (UpdateResult, error) {
	path := catalog.GetDownloadPath(cfg)
	if path == "" {
		return UpdateResult{}, errors.New("HOME is not set, so there is no directory for the model catalog")
	}
	data, err := downloadDocument(ctx, url)
	if err != nil {
		return UpdateResult{}, fmt.Errorf("the model catalog is unchanged: %w", err)
	}
	snapshot, result, err := convertDocument(data)
	if err != nil {
		return UpdateResult{}, fmt.Errorf("the model catalog is unchanged: the download is not in the format of %s: %w", DefaultURL, err)
	}
	snapshot.UpdatedAt, result.Path = time.Now().UTC().Truncate(time.Second), path
	if err := writeSnapshot(path, snapshot); err != nil {
		return UpdateResult{}, fmt.Errorf("the model catalog is unchanged: %w", err)
	}
	return result, nil
}

func downloadDocument(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "mono-agent")
	request.Close = true
	client := http.Client{Timeout: downloadTimeout}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered HTTP %d", request.URL.Redacted(), response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, catalog.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", request.URL.Redacted(), err)
	}
	if len(data) > catalog.MaxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", request.URL.Redacted(), catalog.MaxBytes>>20)
	}
	return data, nil
}

func writeSnapshot(path string, snapshot catalog.Snapshot) error {
	data, err := json.Marshal(snapshot, json.Deterministic(true))
	if err != nil {
		return err
	}
	if len(data) > catalog.MaxBytes {
		return fmt.Errorf("the converted catalog is over the limit of %d MiB", catalog.MaxBytes>>20)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600)
}
