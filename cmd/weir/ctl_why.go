package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
)

func (s *ctlSession) why() *cobra.Command {
	var request admin.WhyRequest
	command := ctlPost(s, "why", "Show when a caller was delayed, challenged, refused or banned, and by which limit", "/v1/why", &request, &request.Who, ctl.WhyText)
	command.Flags().StringVar(&request.Since, "since", "24h", "how far back to look, up to 2d")
	return command
}
