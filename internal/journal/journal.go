// Package journal keeps typed records in an append-only file of JSON lines.
//
// The first line gives the format's version. A record counts once its line is
// whole, so a crash or a full disk costs only the record being written, and
// the next append replaces the torn line. A file has one writer at a time and
// any number of readers.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
)

type header struct {
	Version int `json:"version"`
}

// A Log appends records of type T. It is safe for concurrent use.
type Log[T any] struct {
	mu   sync.Mutex
	file *os.File
	end  int64 // of the last whole line
}

// Open opens or creates a log for writing, and returns the records that it holds.
func Open[T any](path string, version int) (*Log[T], []T, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	log := &Log[T]{file: file}
	records, err := log.load(version)
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return log, records, nil
}

func (l *Log[T]) load(version int) ([]T, error) {
	data, err := io.ReadAll(l.file)
	if err != nil {
		return nil, err
	}
	data = wholeLines(data)
	if l.end = int64(len(data)); l.end == 0 {
		return nil, l.write(header{version})
	}
	return decode[T](l.file.Name(), data, version)
}

// Read returns the records of a log that another process may be writing.
func Read[T any](path string, version int) ([]T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode[T](path, wholeLines(data), version)
}

func wholeLines(data []byte) []byte {
	return data[:bytes.LastIndexByte(data, '\n')+1]
}

func decode[T any](path string, data []byte, version int) ([]T, error) {
	first, rest, ok := bytes.Cut(data, []byte("\n"))
	if !ok {
		return nil, nil
	}
	var head header
	if err := json.Unmarshal(first, &head); err != nil {
		return nil, fmt.Errorf("%s:1: damaged header: %w", path, err)
	}
	if head.Version > version {
		return nil, fmt.Errorf("%s has format %d and this pcop reads up to %d: upgrade pcop", path, head.Version, version)
	}
	var records []T
	for line := range bytes.Lines(rest) {
		var record T
		if err := json.Unmarshal(line, &record); err != nil {
			return nil, fmt.Errorf("%s:%d: damaged record: %w", path, len(records)+2, err)
		}
		records = append(records, record)
	}
	return records, nil
}

// Append adds a record. It survives the death of the process at once, and a
// loss of power after [Log.Sync].
func (l *Log[T]) Append(record T) error { return l.write(record) }

func (l *Log[T]) write(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	l.mu.Lock()
	defer l.mu.Unlock()
	// What is left of a longer, torn line has no line feed, so readers skip it.
	if _, err := l.file.WriteAt(line, l.end); err != nil {
		return err
	}
	l.end += int64(len(line))
	return nil
}

// Sync waits until the records are on the disk.
func (l *Log[T]) Sync() error { return l.file.Sync() }

// Close closes the file.
func (l *Log[T]) Close() error { return l.file.Close() }
