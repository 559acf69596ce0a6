package evalrun

import (
	"cmp"
	"fmt"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/eval"
)

// BuildConfigs returns the configs of the tested agent and of the judge. A model that options name gets no fallbacks, which would answer for it.
func BuildConfigs(cfg *config.Config, options eval.Options) (tested, judge *config.Config, _ error) {
	withOnlyRoute := func(ref string) *config.Config {
		result := *cfg
		result.Runtime.Model, result.Runtime.Fallbacks = ref, nil
		return &result
	}
	if tested = cfg; options.Model != "" {
		tested = withOnlyRoute(options.Model)
	}
	if judge = withOnlyRoute(cmp.Or(options.JudgeModel, cfg.Runtime.Model)); options.JudgeModel == "" && validateRoute(cfg, cfg.Runtime.Model) != nil {
		judge = tested
	}
	for _, route := range append([]config.Fallback{{Model: tested.Runtime.Model}, {Model: judge.Runtime.Model}}, tested.Runtime.Fallbacks...) {
		if err := validateRoute(cfg, route.Model); err != nil {
			return nil, nil, err
		}
	}
	return tested, judge, nil
}

func validateRoute(cfg *config.Config, ref string) error {
	route, err := cfg.Route(ref)
	if err == nil && route.Wire == config.WireACP {
		return fmt.Errorf("%s is an agent with tools of its own, which eval could not keep from running; name another model with --model, which also leaves out the fallbacks", route.Ref)
	}
	return err
}
