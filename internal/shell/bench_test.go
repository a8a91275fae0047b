package shell

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/secret"
)

// BenchmarkFiftyCommands reports the CPU time of 50 commands that print 8 KB
// each, with the Runner's set-up and Close, beside that of bare os/exec.
func BenchmarkFiftyCommands(b *testing.B) {
	const script = "head -c 8192 /dev/zero | tr '\\0' x"
	b.Setenv("HOME", b.TempDir())
	dir := b.TempDir()
	b.Run("os-exec", func(b *testing.B) {
		measure(b, func() {
			for range 50 {
				if _, err := exec.CommandContext(b.Context(), "bash", "-c", script).CombinedOutput(); err != nil {
					b.Fatal(err)
				}
			}
		})
	})
	for _, mode := range []sandbox.Mode{sandbox.Off, sandbox.Auto} {
		b.Run("sandbox-"+string(mode), func(b *testing.B) {
			measure(b, func() {
				box, err := sandbox.New(sandbox.Options{Mode: mode, Dirs: paths.Default(), Dir: dir})
				if err != nil {
					b.Fatal(err)
				}
				r := New(Options{Dir: dir, Sandbox: box, Secrets: secret.New(testKey)})
				defer r.Close()
				for range 50 {
					run(b, r, Command{Script: script}).Report()
				}
			})
		})
	}
}

func measure(b *testing.B, work func()) {
	b.Helper()
	cpu := func(who int) float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / float64(time.Millisecond)
	}
	own, children := cpu(syscall.RUSAGE_SELF), cpu(syscall.RUSAGE_CHILDREN)
	for b.Loop() {
		work()
	}
	b.ReportMetric((cpu(syscall.RUSAGE_SELF)-own)/float64(b.N), "own-cpu-ms")
	b.ReportMetric((cpu(syscall.RUSAGE_CHILDREN)-children)/float64(b.N), "children-cpu-ms")
}
