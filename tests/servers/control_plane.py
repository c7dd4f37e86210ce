"""A real etcd and kube-apiserver, with no scheduler, controllers or kubelets.

Every address is given, because the API server would otherwise listen on all interfaces.
"""

import json
import secrets
import ssl
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from processes import PATIENCE, Daemon, eventually, free_ports, run

HOST = "127.0.0.1"
NODES, PODS = "/api/v1/nodes", "/api/v1/namespaces/default/pods"
DRA = "resource.k8s.io"
RBAC = "rbac.authorization.k8s.io"


@contextmanager
def control_plane(folder):
    plane = ControlPlane(folder)
    with ExitStack() as stack:
        for daemon in plane.etcd, plane.api:
            stack.callback(daemon.kill)
            daemon.start()
        plane.add_readers()
        yield plane


class ControlPlane:
    """The tests write as `admin`. `reader` may only list and watch nodes and pods, `dra-reader`
    DRA's kinds as well, and `nobody` nothing.
    """

    def __init__(self, folder):
        self.folder = folder
        self.etcd_port, peer_port, self.port = free_ports(3)
        self.etcd_url, peer_url = f"http://{HOST}:{self.etcd_port}", f"http://{HOST}:{peer_port}"
        self.url = f"https://{HOST}:{self.port}"
        self.certificate = folder / "certs" / "apiserver.crt"
        self.kubeconfig = folder / "kubeconfig"
        self.tokens = {}
        for user in "admin", "reader", "dra-reader", "nobody":
            self.issue_token(user)
        self._write_kubeconfig()
        key = folder / "sa.key"
        run("openssl", "genrsa", "-out", key, "2048")
        etcd_flags = {
            "data-dir": folder / "etcd",
            "listen-client-urls": self.etcd_url,
            "advertise-client-urls": self.etcd_url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
        }
        api_flags = {
            "etcd-servers": self.etcd_url,
            "bind-address": HOST,
            "advertise-address": HOST,
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",
            "cert-dir": self.certificate.parent,
            "token-auth-file": folder / "tokens.csv",
            "anonymous-auth": "false",
            "authorization-mode": "RBAC",
            "profiling": "false",
            "service-cluster-ip-range": "10.0.0.0/24",
            "service-account-issuer": self.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            # Each of these waits on a controller.
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
        }
        self.etcd = Daemon(folder, "etcd", etcd_flags, self._etcd_is_ready)
        self.api = Daemon(folder, "kube-apiserver", api_flags, lambda: self.answers("/readyz"))
        self._api_command = self.api.command

    def issue_token(self, user):
        """The API server learns of it when it next starts."""
        self.tokens[user] = secrets.token_hex(16)
        (self.folder / f"{user}.token").write_text(self.tokens[user])
        lines = [
            f"{token},{name},{name},{'system:masters' if name == 'admin' else 'guests'}\n"
            for name, token in self.tokens.items()
        ]
        (self.folder / "tokens.csv").write_text("".join(lines))

    def add_readers(self):
        core = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}
        devices = core | {"apiGroups": [DRA], "resources": ["*"]}
        for user, rules in ("dra-reader", [core, devices]), ("reader", [core]):
            named = {"metadata": {"name": user}}
            binding = {
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": user},
                "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
            }
            self.call("POST", f"/apis/{RBAC}/v1/clusterroles", named | {"rules": rules})
            self.call("POST", f"/apis/{RBAC}/v1/clusterrolebindings", named | binding)
        self._wait_for_reader()

    def call(self, method, path, body=None):
        status, answer = self._request(method, path, body, "admin")
        assert status < 300, answer
        return json.loads(answer)

    def answers(self, path, user="admin"):
        with suppress(OSError, HTTPException):
            return self._request("GET", path, None, user)[0] == 200
        return False

    def erase(self, key):
        """Delete an object from etcd, unseen by the API server. Returns the new revision."""
        answer = json.loads(self.etcdctl("del", "--write-out=json", f"/registry/{key}"))
        assert answer["deleted"] == 1
        return answer["header"]["revision"]

    def etcdctl(self, *arguments):
        timeouts = (f"--{step}-timeout={PATIENCE}s" for step in ("dial", "command"))
        return run("etcdctl", f"--endpoints={self.etcd_url}", *timeouts, *arguments)

    @contextmanager
    def restart(self, *flags):
        """The API server is down inside the block. It then has these flags, until the next time."""
        self.api.kill()
        self.api.command = [*self._api_command, *flags]
        try:
            yield
        finally:
            self.api.start()
            self._wait_for_reader()

    def _wait_for_reader(self):
        eventually(lambda: self.answers(NODES, "reader") and self.answers(PODS, "reader"))

    def _request(self, method, path, body, user):
        trust = ssl.create_default_context(cafile=self.certificate)
        form = "merge-patch+json" if method == "PATCH" else "json"
        headers = {
            "Authorization": f"Bearer {self.tokens[user]}",
            "Content-Type": f"application/{form}",
        }
        with closing(HTTPSConnection(HOST, self.port, context=trust, timeout=PATIENCE)) as server:
            server.request(method, path, body and json.dumps(body), headers)
            response = server.getresponse()
            return response.status, response.read()

    def _etcd_is_ready(self):
        server = HTTPConnection(HOST, self.etcd_port, timeout=PATIENCE)
        with closing(server), suppress(OSError, HTTPException):
            server.request("GET", "/health")
            return server.getresponse().status == 200
        return False

    def _write_kubeconfig(self):
        users = "reader", "dra-reader", "nobody"
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        document = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"tokenFile": f"{user}.token"}} for user in users],
            "contexts": [
                {"name": user, "context": {"cluster": "test", "user": user}} for user in users
            ],
            "current-context": "reader",
        }
        self.kubeconfig.write_text(json.dumps(document))
