from cloudsite.core.http import route
from placement.api.candidates import Explanation

urlpatterns = [route("placement/explanation", Explanation)]
