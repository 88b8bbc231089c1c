#include "kube/dra/claim.hpp"
