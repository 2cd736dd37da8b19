package server

import (
	"context"
	"os"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/overrides"
)

// startFleet runs with no admin port too, so that the page of any replica shows this one.
func (s *server) startFleet(api *admin.API) (err error) {
	name, _ := os.Hostname()                // the page does without a name
	token, _ := s.config.Admin.Token.Read() // an admin port refuses to start on a bad one
	api.Fleet, err = fleet.New(fleet.Options{Records: s.store, Source: api, Name: name, Secret: token, Now: api.Overrides.Now})
	if err != nil {
		return err
	}
	s.spawnBeforeStore(func(ctx context.Context) { api.Live.Run(ctx, s.service.Shed) })
	s.keepSaving("list of the ladder's bans", overrides.LadderSaveInterval, api.Ladder.Save)
	s.spawnBeforeStore(func(ctx context.Context) { api.Fleet.Run(ctx, s.log) })
	return nil
}
