package doctor

import (
	"time"

	"github.com/mono-agent/mono-agent/host/admin/cron"
)

// cron returns no section for a config without jobs.
func (e examination) cron() []Section {
	if len(e.cfg.CronJobs()) == 0 {
		return nil
	}
	section := newSection("cron", "Cron")
	jobs, err := cron.ListJobs(e.cfg, time.Now())
	if err != nil {
		section.fail(err)
	}
	for _, job := range jobs {
		status, next := Disabled, "off"
		if job.Enabled {
			status, next = OK, "next run "+job.NextRun.Format("Mon 2006-01-02 15:04 MST")
		}
		if job.Overridden {
			next += " (an override of the config)"
		}
		section.add(status, "%s: %s in %s, %s", job.ID, job.Expression, job.Timezone, next)
		if job.Enabled && job.Warning != "" {
			section.warn("%s: %s", job.ID, job.Warning)
		}
	}
	return []Section{section}
}
