from tests.kit.api import Api


def log_in(method, given, scope=None, status=201):
    """Returns an `Api` with the new token, whose description is `.said`; or the refusal."""
    auth = {"identity": {"methods": [method], method: given}, **({"scope": scope} if scope else {})}
    response = Api().post("/identity/v3/auth/tokens", {"auth": auth}, status=status)
    if response.status_code != 201:
        return response
    api = Api(response["X-Subject-Token"], "/identity/v3")
    api.said = response.json()["token"]
    return api


def by_password(name="demo", password="secret", scope=None, status=201):
    user = {"name": name, "domain": {"id": "default"}, "password": password}
    return log_in("password", {"user": user}, scope, status)


def use(credential, scope=None, status=201):
    return log_in("application_credential", {key: credential[key] for key in ("id", "secret")}, scope, status)


def project(name):
    return {"project": {"name": name, "domain": {"name": "Default"}}}


def works(api):
    return api.under("").get("/identity/v3/auth/projects").status_code == 200


def roles_of(api):
    said = api.get("/auth/tokens", headers={"X-Subject-Token": api.token}, status=200).json()["token"]
    return {role["name"] for role in said["roles"]}
