"""Phoenix without its gRPC listener, which no setting keeps to loopback."""
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main


async def stay_closed(self):
    pass


GrpcServer.__aenter__ = stay_closed
main()
