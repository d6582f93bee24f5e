web: verdict web
worker: verdict worker
