package service_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/service"
)

func TestLaunchdJobIsInteractiveAndHasAStablePath(t *testing.T) {
	t.Parallel()
	r := newRig(t, service.Launchd, obedient)
	r.start()
	job := must(readPlist(r.status().Instance.Service.Definition))
	if job.ProcessType != "Interactive" {
		t.Errorf("ProcessType = %q, expected Interactive", job.ProcessType)
	}
	if program := job.ProgramArguments[0]; must(filepath.EvalSymlinks(program)) != program {
		t.Errorf("%s resolves to another path", program)
	}
}

func TestStartOverSSHUsesTheUserDomain(t *testing.T) {
	t.Parallel()
	r := newRig(t, service.Launchd, obedient)
	r.start()
	plistPath := r.status().Instance.Service.Definition
	r.launchd.rebootHeadless(true)
	r.run("status").expect(1, "not running")

	pid := r.start()
	if status := r.status().Instance.Service; status.Manager != service.Launchd || must(readPlist(plistPath)).LimitLoadToSessionType != "Background" {
		t.Fatalf("service = %+v, expected a launchd job in the Background session", status)
	}
	r.launchd.rebootHeadless(false)
	r.awaitSuccessor(pid)
	r.run("restart").expect(0, "is running").without("drifted")

	must(0, os.RemoveAll(filepath.Join(r.home, ".mono-agent")))
	r.run("stop").expect(0, "stopped")
	r.expectNothingInstalled()
}

func TestFailedStartKeepsAnInstalledPlist(t *testing.T) {
	t.Parallel()
	r := newRig(t, service.Launchd, obedient)
	pid := r.start()
	plistPath := r.status().Instance.Service.Definition
	original := must(os.ReadFile(plistPath))
	r.launchd.rebootHeadless(true)

	withoutLaunchctl := *r
	withoutLaunchctl.environ = []string{"HOME=" + r.home, "PATH=" + r.home}
	withoutLaunchctl.run("start").expect(1, "launchctl is not on the PATH", "stays installed")
	takePort(r)
	r.run("start").expect(1, "stays installed")
	if !bytes.Equal(must(os.ReadFile(plistPath)), original) {
		t.Error("a failed start changed the plist")
	}
	r.write(".env", "")
	r.launchd.rebootHeadless(false)
	r.awaitSuccessor(pid)
}
