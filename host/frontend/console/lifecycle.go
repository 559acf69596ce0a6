package console

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mono-agent/mono-agent/host/admin/service"
)

// StartService is RestartService, unless unit is already running with settings.
func (c Console) StartService(ctx context.Context, unit service.Console, settings Settings) error {
	// After Reset, the saved settings differ from those of the running service.
	saved, _ := c.Settings()
	isInUse := slices.ContainsFunc(c.Running(ctx), func(address Address) bool { return reflect.DeepEqual(address.Settings, settings) })
	if isInUse && reflect.DeepEqual(saved, settings) && unit.Status(ctx).State == service.Running {
		return nil
	}
	return c.RestartService(ctx, unit, settings)
}

// RestartService saves settings and restarts unit. If that fails, it restores the previous settings, and restarts unit if it was running.
func (c Console) RestartService(ctx context.Context, unit service.Console, settings Settings) error {
	previous, _ := c.Settings() // the caller has already read them
	wasRunning := unit.Status(ctx).State == service.Running
	if err := c.Save(settings); err != nil {
		return err
	}
	restartErr := unit.Restart(ctx)
	if restartErr == nil {
		return nil
	}
	if err := c.Save(previous); err != nil || !wasRunning || reflect.DeepEqual(previous, settings) {
		return errors.Join(restartErr, err)
	}
	if err := unit.Restart(ctx); err != nil {
		return errors.Join(restartErr, err)
	}
	return fmt.Errorf("%w\nIt is running as it was before", restartErr)
}
