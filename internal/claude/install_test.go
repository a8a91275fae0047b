package claude

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"pcop/internal/config"
	"pcop/internal/paths"
)

func TestAForgedReceiptRemovesNothingElse(t *testing.T) {
	top := t.TempDir()
	target := Target{Dirs: paths.Dirs{Config: filepath.Join(top, "config")}, Project: filepath.Join(top, "project")}
	victim, content := filepath.Join(top, "victim"), item{text: "known"}
	forged := receipt{Version: 1, Items: map[string]string{
		"../../../../victim": "", victim: "", "link/victim": "",
	}}
	for path, i := range map[string]item{
		victim: content, target.Dir() + "/link": {link: top},
	} {
		if err := write(path, i); err != nil {
			t.Fatal(err)
		}
	}
	for _, digest := range []string{content.digest(), foreign} {
		for name := range forged.Items {
			forged.Items[name] = digest
		}
		if err := write(filepath.Join(target.Dir(), receiptFile), item{text: encode(forged)}); err != nil {
			t.Fatal(err)
		}
		if _, err := Uninstall(target, false); err != nil || !exists(victim) {
			t.Fatalf("with the digest %q, the file outside is gone, or: %v", digest, err)
		}
	}
}

func TestEverySettingInTheStarterConfigIsValid(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	uncommented := regexp.MustCompile(`(?m)^# ( *\S+:)`).ReplaceAllString(config.Starter, "$1")
	if err := os.WriteFile(path, []byte(uncommented), 0o644); err != nil {
		t.Fatal(err)
	}
	if c, err := config.Load(path); err != nil || c.Model != "fast" {
		t.Errorf("got %+v, %v", c, err)
	}
}
