project:
  type: website
  render: ["**/*.ipynb", "*.md", "!tests/"]

format:
  html:
    theme: cosmo
    css: site.css
    toc: true
    toc-expand: 2
    format-links: false
    tbl-colwidths: false
    grid:
      sidebar-width: 270px
      body-width: 1080px
      margin-width: 210px

website:
  navbar:
    search: true
  sidebar:
    style: floating
    collapse-level: 2

# `make docs` writes these two.
metadata-files: [nbdev.yml, sidebar.yml]
