package operator

import (
	"net/http"

	"github.com/mono-agent/mono-agent/host/admin/erasure"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/workspace/checkpoint"
)

// NewRewindRoutes returns the routes of client.Client.RewindPreview and Rewind.
func NewRewindRoutes(rewinder *checkpoint.Rewinder) Routes {
	return Routes{
		"GET /v1/runs/{id}/rewind": WithID(rewinder.Preview),
		"POST /v1/runs/{id}/rewind": WithBody(func(r *http.Request, request client.RewindRequest) (client.RewindResult, error) {
			return rewinder.Rewind(r.Context(), r.PathValue("id"), request)
		}),
	}
}

// NewErasureRoutes returns the routes of client.Client.DeleteConversation and Forget.
func NewErasureRoutes(eraser *erasure.Eraser) Routes {
	return Routes{
		"POST /v1/conversations/delete": WithBody(func(r *http.Request, body struct{ ConversationID string }) (client.DeletedConversation, error) {
			return eraser.DeleteConversation(r.Context(), body.ConversationID)
		}),
		"POST /v1/memory/forget": WithBody(func(r *http.Request, request client.ForgetRequest) (client.ForgetResult, error) {
			return eraser.Forget(r.Context(), request, erasure.Requester{Audience: event.OwnerAudience})
		}),
	}
}
